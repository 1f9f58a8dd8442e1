import { join } from "node:path";
import { AGENT, RUNTIME_NAMESPACE } from "../../src/api/names.ts";
import { NodeConfig } from "../../src/api/node-config.ts";
import { NodeDisruptionPolicy, POLICY_NAME } from "../../src/api/node-disruption-policy.ts";
import { NodeState } from "../../src/api/node-state.ts";
import type { Resource } from "../../src/api/resource.ts";
import { Connection } from "../../src/kube/connection.ts";
import { Log } from "../../src/kube/log.ts";
import { EVENTS, NODES, PODS } from "../../src/kube/resources.ts";
import { Store } from "../../src/kube/store.ts";
import { runAgent } from "../../src/nodes/agent/index.ts";
import { StandInHost } from "../../testbed/cluster/host-root.ts";
import type { TestCluster } from "./cluster.ts";

export const objectOf = ({ apiVersion, kind }, name, spec) => ({ apiVersion, kind, metadata: { name }, spec });

export const conditionOf = (object, type) =>
  object?.status?.conditions?.find(
    (each) =>
      each.type === type && (each.observedGeneration ?? object.metadata.generation) === object.metadata.generation,
  );

/**
 * Gives each of the cluster's named nodes a disk in `folder` and an agent with that node's token, and reboots them when
 * asked. The agents run in this process, as twenty processes that start twice would cost more than all the rest.
 */
export async function startAgents(cluster: TestCluster, names: string[], folder: string) {
  const hosts = new Map(names.map((name) => [name, new StandInHost(join(folder, name))]));
  const errors: string[] = [];
  const starting = [...hosts].map(async ([name, host]) => {
    const kubeconfig = await cluster.kubeconfigFor(AGENT, { node: name });
    const log = new Log({ name }, (line) => line.includes('"level":"error"') && errors.push(line));
    const start = () => {
      const life = new AbortController();
      const health = { ready: false, registries: new Set() };
      const env = { NODE_NAME: name, ...host.env };
      const ended = runAgent({ connection: new Connection({ kubeconfig }), log, health, signal: life.signal, env });
      return () => {
        life.abort();
        return ended.catch((error) => error === life.signal.reason || Promise.reject(error));
      };
    };
    let stop = start();
    const stopWatching = host.onReboot(async () => {
      await stop();
      await cluster.kubelets.reboot(name, { bootId: host.boot(), downMs: 100 });
      stop = start();
    });
    cluster.signal.addEventListener("abort", () => {
      stopWatching();
      void stop();
    });
  });
  await Promise.all(starting);
  return { hosts, errors };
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

    /** Returns a function that lists the states of the cluster from now on, one for each write. */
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
