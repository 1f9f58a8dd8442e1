import { join } from "node:path";
import { StandInHost } from "../../scripts/cluster/host-root.ts";
import { RUNTIME_NAMESPACE } from "../../src/api/names.ts";
import { NodeConfig } from "../../src/api/node-config.ts";
import { NodeDisruptionPolicy, POLICY_NAME } from "../../src/api/node-disruption-policy.ts";
import { NodeState } from "../../src/api/node-state.ts";
import type { Resource } from "../../src/api/resource.ts";
import { Log } from "../../src/runtime/kube/log.ts";
import { EVENTS, NODES, PODS } from "../../src/runtime/kube/resources.ts";
import { Store } from "../../src/runtime/kube/store.ts";
import type { TestCluster } from "./cluster.ts";

export const objectOf = ({ apiVersion, kind }, name, spec) => ({ apiVersion, kind, metadata: { name }, spec });

export const conditionOf = (object, type) =>
  object?.status?.conditions?.find(
    (each) =>
      each.type === type && (each.observedGeneration ?? object.metadata.generation) === object.metadata.generation,
  );

/** Gives each of the cluster's named nodes a disk in `folder` and a real agent, and reboots them when asked. */
export async function startAgents(cluster: TestCluster, names: string[], folder: string) {
  const hosts = new Map(names.map((name) => [name, new StandInHost(join(folder, name))]));
  const starting = [...hosts].map(async ([name, host]) => {
    const start = () => cluster.runtime.startAgent(name, { env: host.env });
    let agent = await start();
    const stop = host.onReboot(async () => {
      await agent.kill();
      await cluster.kubelets.reboot(name, { bootId: host.boot(), downMs: 100 });
      agent = await start();
    });
    cluster.signal.addEventListener("abort", stop);
    await agent.ready();
  });
  await Promise.all(starting);
  return hosts;
}

export type Observer = Awaited<ReturnType<typeof observe>>;

/** Watches all that a rollout touches, and keeps every version of it. */
export async function observe(cluster: TestCluster) {
  const versions = [];
  const watch = async (resource: Resource, namespace?: string) => {
    const store = await new Store(cluster.client, resource, { namespace }).start(cluster.signal, new Log({}, () => {}));
    store.onChange(({ latest, after }) => versions.push({ ...latest, kind: resource.kind, gone: !after }));
    return store;
  };
  const [nodes, states, configs, policies, pods, events] = await Promise.all([
    watch(NODES),
    watch(NodeState),
    watch(NodeConfig),
    watch(NodeDisruptionPolicy),
    watch(PODS, "default"),
    watch(EVENTS, "default"),
    watch(PODS, RUNTIME_NAMESPACE),
  ]);
  return {
    nodes,
    states,
    configs,
    pods,
    policy: () => policies.get(POLICY_NAME),
    turnOf: (name: string) => states.get(name)?.spec.turn,
    events: (reason: string) => events.list().filter((event) => event.reason === reason),

    /** Gives a function for the states that the cluster goes through from now on, one for each write. */
    record() {
      const first = versions.length;
      return () => replay(versions, first);
    },
  };
}

/** One etcd numbers the writes of all kinds, so their order is exact however the watches lagged. */
function replay(versions, first: number) {
  const inOrder = versions.slice(first).sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
  const current = { Node: new Map(), NodeState: new Map(), Pod: new Map() };
  const take = (object) => {
    if (object.gone) current[object.kind]?.delete(object.metadata.name);
    else current[object.kind]?.set(object.metadata.name, object);
  };
  versions.slice(0, first).forEach(take);
  return inOrder
    .filter(({ kind }) => kind in current)
    .map((object) => {
      take(object);
      const podsIn = (namespace) =>
        [...current.Pod.values()].filter(({ metadata }) => metadata.namespace === namespace);
      return {
        nodes: new Map(current.Node),
        states: new Map(current.NodeState),
        pods: podsIn("default"),
        checks: podsIn(RUNTIME_NAMESPACE),
      };
    });
}
