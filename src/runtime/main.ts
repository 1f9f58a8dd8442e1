import "./small-heap.ts";
import { setMaxListeners } from "node:events";
import { collectDefaultMetrics, register } from "prom-client";
import { HEALTH_PORT } from "../api/names.ts";
import { Connection } from "../kube/connection.ts";
import { type Health, serveHealth } from "../kube/health.ts";
import { Log } from "../kube/log.ts";
import { runAgent } from "../nodes/agent/index.ts";
import { runController } from "./controller.ts";

const ROLES = new Map([
  ["controller", runController],
  ["agent", runAgent],
]);

const role = process.argv[2] ?? "";
const run = ROLES.get(role);
const log = new Log({ role });

function fail(error: unknown): never {
  log.error("stopped by an error", { error });
  process.exit(1);
}

if (run === undefined) {
  log.error(`the first argument must be ${[...ROLES.keys()].join(" or ")}`);
  process.exit(2);
}

const shutdown = new AbortController();
setMaxListeners(0, shutdown.signal);
for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => shutdown.abort(new Error("shutting down")));
process.on("uncaughtException", fail);

try {
  collectDefaultMetrics({ eventLoopMonitoringPrecision: 500 });
  // The health server starts first, so that probes are answered while another replica leads or the API server is down.
  const health: Health = { ready: false, registries: new Set([register]) };
  log.info("listening", { port: await serveHealth(process.env.HEALTH_ADDRESS ?? `:${HEALTH_PORT}`, health) });
  await run({ connection: new Connection(), log, health, signal: shutdown.signal, env: process.env });
} catch (error) {
  if (error !== shutdown.signal.reason) fail(error);
}
log.info("stopped");
process.exit(0);
