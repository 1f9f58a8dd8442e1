import { once } from "node:events";
import { Context } from "../../kube/context.ts";
import type { Process } from "../../kube/process.ts";
import { Agent, type Cluster } from "./agent.ts";
import { watchCluster } from "./cluster.ts";
import { openHost } from "./host/host.ts";
import { readSettings } from "./settings.ts";
import { Records } from "./state/records.ts";

export async function runAgent({ connection, log, health, signal, env }: Process): Promise<void> {
  const settings = readSettings(env);
  const host = openHost(settings);
  const context = new Context(connection, log, signal);
  health.registries.add(context.metrics);

  let cluster: Cluster | undefined;
  const agent = new Agent({ host, records: new Records(host.disk), settings, signal }, log);
  let pass = Promise.resolve();
  const queue = context.queue("agent", async () => {
    pass = agent.pass(cluster);
    await pass;
    return settings.driftInterval;
  });
  const wake = (): void => queue.add(settings.nodeName);

  try {
    wake();
    cluster = await watchCluster(context, settings.nodeName, wake);
    health.ready = true;
    if (!signal.aborted) await once(signal, "abort");
  } finally {
    // Let the step under way end, so that a set of files is not left half written.
    await pass.catch(() => {});
  }
}
