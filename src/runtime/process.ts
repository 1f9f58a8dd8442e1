import type { Connection } from "./kube/connection.ts";
import type { Health } from "./kube/health.ts";
import type { Log } from "./kube/log.ts";

/** What the controller and the agent are each given. The process ends when their function resolves. */
export interface Process {
  readonly connection: Connection;
  readonly log: Log;
  readonly health: Health;
  /** Aborts on SIGTERM or SIGINT. */
  readonly signal: AbortSignal;
  readonly env: NodeJS.ProcessEnv;
}
