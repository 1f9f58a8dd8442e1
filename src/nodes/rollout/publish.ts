import { NodeConfig } from "../../api/node-config.ts";
import { NodeDisruptionPolicy } from "../../api/node-disruption-policy.ts";
import type { Resource, Stored } from "../../api/resource.ts";
import { digestOf } from "../../base/digest.ts";
import { ignoring } from "../../kube/api-error.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Store } from "../../kube/store.ts";
import type { RolloutFleet } from "./fleet.ts";
import { policyHold } from "./hold.ts";
import { configStatus, policyStatus } from "./status.ts";

/** Writes each status that has changed. The policy's comes first, because the agents wait for it. */
export async function publishStatus(client: KubeClient, fleet: RolloutFleet): Promise<number | undefined> {
  const { intent, policy, stores } = fleet;
  // Read these before any write, so that no status reports a newer spec than the one the nodes were compared with.
  const configs = stores.configs.list();
  const hold = policyHold(intent, Date.now());
  const rollout = { members: fleet.members(), settings: intent.settings, hold };

  async function save<T extends Stored & { status?: unknown }>(
    kind: Resource<T>,
    store: Store<T>,
    object: T,
    status: T["status"],
  ) {
    if (digestOf(status) === digestOf(object.status ?? {})) return;
    const saved = await client.replaceStatus(kind, { ...object, status }).catch(ignoring("NotFound"));
    if (saved) store.remember(saved);
  }

  if (policy) await save(NodeDisruptionPolicy, stores.policies, policy, policyStatus(policy, rollout));
  for (const config of configs) await save(NodeConfig, stores.configs, config, configStatus(config, rollout));
  // Poll while there is a maintenance window, because no event announces that it has closed.
  return hold?.recheck ?? (intent.settings.maintenanceWindow && 60_000);
}
