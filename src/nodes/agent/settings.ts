import { isAbsolute } from "node:path";
import { DURATION, millisecondsOf } from "../../base/duration.ts";
import { UsageError } from "../../base/errors.ts";

/** The agent's settings, which come from its environment. Times are in milliseconds. */
export interface AgentProcessSettings {
  readonly nodeName: string;
  readonly hostRoot: string;
  /** For tests: a folder of the testbed's stand-in programs, which run in place of the host's. */
  readonly standIns: string | undefined;
  readonly inPod: boolean;
  readonly driftInterval: number;
  readonly commandTimeout: number;
  readonly rebootTimeout: number;
  /** How long a restarted service must stay up. */
  readonly settleTime: number;
}

const LONGEST = "24h";

export function readSettings(env: NodeJS.ProcessEnv): AgentProcessSettings {
  return {
    hostRoot: folder(env, "HOST_ROOT") ?? missing("HOST_ROOT", "where the node's root is mounted in the agent's pod"),
    standIns: folder(env, "HOST_STAND_INS"),
    // The kubelet sets this variable in every container.
    inPod: Boolean(env.KUBERNETES_SERVICE_HOST),
    nodeName: env.NODE_NAME || missing("NODE_NAME", "the pod's spec.nodeName"),
    driftInterval: duration(env, "DRIFT_INTERVAL", "1m", "100ms"),
    commandTimeout: duration(env, "COMMAND_TIMEOUT", "5m", "100ms"),
    rebootTimeout: duration(env, "REBOOT_TIMEOUT", "15m", "100ms"),
    settleTime: duration(env, "SETTLE_TIME", "3s", "0s"),
  };
}

function missing(name: string, meaning: string): never {
  throw new UsageError("agent-setting", `${name} is not set`, { hint: `Set it to ${meaning}.` });
}

function folder(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const path = env[name] || undefined;
  if (path !== undefined && !isAbsolute(path))
    throw new UsageError("agent-setting", `${name} must be an absolute path, not "${path}"`);
  return path;
}

function duration(env: NodeJS.ProcessEnv, name: string, fallback: string, shortest: string): number {
  const text = env[name] || fallback;
  const time = millisecondsOf(text);
  if (!DURATION.test(text) || time < millisecondsOf(shortest) || time > millisecondsOf(LONGEST))
    throw new UsageError("agent-setting", `${name} must be a duration from ${shortest} to ${LONGEST}, not "${text}"`);
  return time;
}
