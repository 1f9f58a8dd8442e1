import { plural } from "../../src/base/text.ts";
import { ignoring } from "../../src/kube/api-error.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { customKinds } from "../../src/objects/crds.ts";
import { type KubeObject, listAt, textAt, type Value, valueAt } from "../../src/objects/object.ts";
import { breakingChanges } from "../../src/review/risks/narrowing.ts";
import { applyObject, discover } from "../../testbed/cluster/apply.ts";
import { report } from "./report.ts";
import { prepareWait } from "./served.ts";

const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/**
 * Applies a CRD, and resolves when the API server validates requests against the new schema.
 * The `Established` condition cannot show that, because it stays true during an update.
 */
export async function installCrd(client: KubeClient, crd: KubeObject, mayBreak: boolean): Promise<void> {
  const { name } = crd.metadata;
  const before = await client.request<KubeObject>("GET", `${CRDS}/${name}`).catch(ignoring("NotFound"));
  if (before) await flagBreak(client, before, crd, mayBreak);
  const waits = await Promise.all(
    customKinds([crd]).flatMap(({ group, kind, servedVersions }) =>
      servedVersions.map(async (version) => {
        const type = { apiVersion: `${group}/${version}`, kind };
        const wait = await prepareWait(client, type, schemaOf(before, version), schemaOf(crd, version));
        return (stored: KubeObject) => wait(schemaOf(stored, version));
      }),
    ),
  );
  const stored = await applyObject(client, crd);
  const seen = (await Promise.all(waits.map((wait) => wait(stored)))).flat();
  if (before && seen.length > 0) report("crd", `${name} is served ${seen.join(", ")}`);
}

async function flagBreak(client: KubeClient, before: KubeObject, after: KubeObject, mayBreak: boolean): Promise<void> {
  const faults = breakingChanges(before, after);
  const [kind] = customKinds([before]);
  if (faults.length === 0 || !kind) return;
  const [version] = kind.servedVersions;
  const stored = version ? await client.list(await discover(client, `${kind.group}/${version}`, kind.kind)) : [];
  const message = [
    `${after.metadata.name} can break stored objects; this cluster has ${plural(stored.length, kind.kind)}:`,
    ...faults,
  ].join("\n  ");
  if (stored.length > 0 && !mayBreak) throw new Error(`${message}\nIt is not applied without --allow-breaking.`);
  report("warning", message);
}

function schemaOf(crd: KubeObject | undefined, name: string): Value | undefined {
  const version = listAt(crd, "spec", "versions").find(
    (each) => textAt(each, "name") === name && valueAt(each, "served"),
  );
  return valueAt(version, "schema", "openAPIV3Schema");
}
