import type { Connection } from "./connection.ts";
import type { Health } from "./health.ts";
import type { Log } from "./log.ts";

/** What `main.ts` passes to `runController` or `runAgent`. The process exits when that function resolves. */
export interface ProcessContext {
  readonly connection: Connection;
  readonly log: Log;
  readonly health: Health;
  /** Aborts on SIGTERM or SIGINT. */
  readonly signal: AbortSignal;
  readonly env: NodeJS.ProcessEnv;
}
