/** Facts about where the agent runs. Each root is a device and inode number, and is absent if it cannot be seen. */
export interface AgentSurroundings {
  readonly hostRoot: string | undefined;
  readonly ownRoot: string | undefined;
  readonly rootOfInit: string | undefined;
  readonly runsSystemd: boolean;
  readonly inPod: boolean;
  readonly standIns: boolean;
}

/**
 * Returns why the agent must not use this host root, if it must not. Real programs run only from a pod that has its
 * node's processes and root. The testbed's stand-in programs run only on a root that is not a real machine's. So no
 * setting lets the agent change a workstation.
 */
export function refusalOf({
  hostRoot,
  ownRoot,
  rootOfInit,
  runsSystemd,
  inPod,
  standIns,
}: AgentSurroundings): string | undefined {
  if (hostRoot === undefined) return "is not a folder";
  if (hostRoot === ownRoot) return "is the root that the agent itself runs in";
  if (standIns)
    return hostRoot === rootOfInit || runsSystemd ? "is a real host's, but HOST_STAND_INS is set" : undefined;
  if (hostRoot !== rootOfInit) return "is not the root of process 1";
  if (!inPod) return "is a real host's, but the agent is not in a pod";
  return runsSystemd ? undefined : "is the root of a host that does not run systemd";
}
