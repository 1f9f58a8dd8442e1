// These stand-ins write what a chart's operator would write. A test lists what its platform needs to become ready.

import type { Resource } from "../../../src/api/resource.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { Mirror } from "./mirror.ts";
import type { Loose, StandIn } from "./world.ts";

const MANAGER = "stand-in-operator";

export interface OperatorStatus {
  readonly resource: Resource;
  readonly status: object;
}

/** Creates each Secret, with no data, once some pod in its namespace has run. */
export function createSecrets(paths: readonly string[]): StandIn {
  return (world) =>
    paths.flatMap((path) => {
      const [namespace, name = ""] = path.split("/");
      if (world.secrets.get(namespace, name)) return [];
      const hasRun = world.pods.list(namespace).some(({ status }) => /Running|Succeeded/.test(status?.phase ?? ""));
      const secret = { metadata: { name, namespace } };
      return hasRun ? [world.create(MANAGER, world.secrets.resource, secret)] : [];
    });
}

/** Writes the status to every object of the kind, and again whenever an object's generation changes. */
export function reportStatus(cluster: Cluster, { resource, status }: OperatorStatus): StandIn {
  const mirror = new Mirror<Loose>(cluster, resource);
  return (world) =>
    mirror
      .list()
      .filter((object) => object.status?.observedGeneration !== object.metadata.generation)
      .map((object) => {
        const patch = { status: { ...status, observedGeneration: object.metadata.generation } };
        return world.patch(MANAGER, resource, object, patch, "status");
      });
}
