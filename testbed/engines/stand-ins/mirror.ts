import { createInterface } from "node:readline";
import type { Resource, Stored } from "../../../src/api/resource.ts";
import { pause } from "../../../src/kube/backoff.ts";
import { pathOf } from "../../../src/kube/resources.ts";
import type { Cluster } from "../../cluster/cluster.ts";

const WATCH_SECONDS = 24 * 3600;
const RETRY_MS = 500;

/** A copy of all objects of one kind, which a watch keeps current. The copy is empty while the kind is not served. */
export class Mirror<T extends Stored> {
  readonly resource: Resource<T>;
  readonly #objects = new Map<string, T>();

  constructor(cluster: Cluster, resource: Resource<T>, trim: (object: T) => T = (object) => object) {
    this.resource = resource;
    void this.#follow(cluster, trim);
  }

  list(namespace?: string): T[] {
    const all = [...this.#objects.values()];
    return namespace === undefined ? all : all.filter(({ metadata }) => metadata.namespace === namespace);
  }

  get(namespace: string | undefined, name: string): T | undefined {
    return this.#objects.get(`${namespace}/${name}`);
  }

  async #follow(cluster: Cluster, trim: (object: T) => T): Promise<void> {
    while (!cluster.signal.aborted) {
      await this.#watch(cluster, trim).catch(() => {});
      this.#objects.clear();
      await pause(RETRY_MS, cluster.signal);
    }
  }

  /** A watch from version 0 first sends every object. A watch that names no version times out on the pinned etcd. */
  async #watch({ client }: Cluster, trim: (object: T) => T): Promise<void> {
    const query = { watch: true, resourceVersion: 0, timeoutSeconds: WATCH_SECONDS };
    const input = await client.stream("GET", pathOf(this.resource, {}), { query, timeoutSeconds: WATCH_SECONDS });
    for await (const line of createInterface({ input })) {
      const { type, object } = JSON.parse(line) as { type: string; object: T };
      const key = `${object.metadata.namespace}/${object.metadata.name}`;
      if (type === "DELETED") this.#objects.delete(key);
      else if (type !== "ERROR") this.#objects.set(key, trim(object));
    }
  }
}
