import { once } from "node:events";
import { Context } from "../kube/context.ts";
import type { Process } from "../process.ts";

export async function runAgent({ connection, log, health, signal }: Process): Promise<void> {
  const context = new Context(connection, log, signal);
  health.registries.add(context.metrics);
  health.ready = true;
  await once(signal, "abort");
}
