/** Where the agent finds itself. Roots are compared by identity, and are absent where they cannot be seen. */
export interface AgentSurroundings {
  readonly hostRoot: string | undefined;
  readonly ownRoot: string | undefined;
  readonly rootOfInit: string | undefined;
  readonly runsSystemd: boolean;
  readonly inPod: boolean;
  readonly standIns: boolean;
}

/**
 * What is wrong with the host root, if anything. Real programs run only from a pod that has its node's processes and
 * root; stand-ins run only on a root that is no machine's. So on a workstation no setting lets the agent act on it.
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
