import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../src/base/errors.ts";
import { abbreviate } from "../../src/base/text.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { isCrd } from "../../src/objects/crds.ts";
import { describeObject, identityOf, type KubeObject } from "../../src/objects/object.ts";
import { applyObject, discover, isFoundation } from "../../testbed/cluster/apply.ts";
import { installCrd } from "./crds.ts";
import { byIdentity } from "./preview.ts";
import { report } from "./report.ts";

/** CRDs are served before their objects are applied, so a kind that is still unknown after this wait is a typo. */
const DISCOVERY_SECONDS = 2;

/** A set of objects that the dev loop keeps applied in the cluster. */
export class Applied {
  readonly #client: KubeClient;
  readonly #topic: string;
  readonly #objects = new Map<string, KubeObject>();

  constructor(client: KubeClient, topic: string) {
    this.#client = client;
    this.#topic = topic;
  }

  /** Returns the CRDs whose specs differ from the specs that were last applied. */
  staleCrds(objects: readonly KubeObject[]): KubeObject[] {
    return objects.filter(
      (object) => isCrd(object) && !isDeepStrictEqual(object.spec, this.#objects.get(identityOf(object))?.spec),
    );
  }

  async installCrds(crds: readonly KubeObject[], mayBreak: boolean): Promise<void> {
    const results = await Promise.allSettled(
      crds.map(async (crd) => {
        // If the install fails, the server may hold the old or the new schema, so the CRD must count as stale.
        this.#objects.delete(identityOf(crd));
        await installCrd(this.#client, crd, mayBreak);
        this.#objects.set(identityOf(crd), crd);
      }),
    );
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /**
   * Applies changed objects and deletes removed ones, except that it never deletes a CRD or a Namespace.
   * An object that the API server refuses does not hold back the others.
   */
  async sync(objects: readonly KubeObject[], { again = false } = {}): Promise<void> {
    const wanted = byIdentity([...objects.filter(isFoundation), ...objects]);
    const due = [...wanted].filter(
      ([identity, object]) => again || !isDeepStrictEqual(object, this.#objects.get(identity)),
    );
    const gone = [...this.#objects].filter(([identity, object]) => !wanted.has(identity) && !isFoundation(object));
    await this.#each(due, "applied", async (identity, object) => {
      await applyObject(this.#client, object, DISCOVERY_SECONDS);
      this.#objects.set(identity, object);
    });
    await this.#each(
      gone,
      "deleted",
      async (identity, { apiVersion, kind, metadata: { name, namespace = "default" } }) => {
        await this.#client.delete(await discover(this.#client, apiVersion, kind, DISCOVERY_SECONDS), {
          name,
          namespace,
        });
        this.#objects.delete(identity);
      },
    );
  }

  async #each(
    entries: readonly [string, KubeObject][],
    verb: string,
    act: (identity: string, object: KubeObject) => Promise<void>,
  ): Promise<void> {
    const done: string[] = [];
    for (const [identity, object] of entries) {
      await act(identity, object).then(
        () => done.push(describeObject(object)),
        (error) => report("error", messageOf(error)),
      );
    }
    if (done.length > 0) report(this.#topic, `${verb} ${abbreviate(done)}`);
  }
}
