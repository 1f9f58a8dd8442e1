import type { Notify } from "../../base/notice.ts";
import { compareText } from "../../base/text.ts";
import { unitsOf } from "../../gitops/units.ts";
import type { KubeObject } from "../../objects/object.ts";
import type { Release } from "../../project/clusters.ts";
import type { Changes } from "../../project/transaction.ts";
import type { Attempt } from "../attempt.ts";
import { saveReceipt } from "../cache.ts";
import { formatFirstRender } from "../first-render.ts";
import { assertValuesAreCommitted } from "../generated/sops.ts";
import { type Finished, objectFiles } from "./object-files.ts";
import { KUSTOMIZATION_FILE, kustomizationFile } from "./rendered-folder.ts";
import { type ObjectFile, pathOf, saveOutlines } from "./rendered-package.ts";

/** Completes a package's folder with the namespaces that it is to create, and with its kustomizations. */
export async function packageFolder(
  attempt: Attempt,
  release: Release,
  { files: own, encrypts, firstRender, origin }: Finished,
  namespaces: readonly KubeObject[],
  notify: Notify,
): Promise<{ files: ObjectFile[]; changes: Changes }> {
  if (encrypts) await assertValuesAreCommitted(attempt.scope.project, release);
  const entries = namespaces.map((object) => ({ object, generated: [] }));
  const added = entries.length > 0 ? await objectFiles(attempt, release, entries, notify) : [];
  // File order, which is also the order that a later run reads them back in.
  const files = [...own, ...added].sort((a, b) => compareText(a.name, b.name));
  if (files.length === 0) notify({ level: "warning", message: "renders no objects" });

  const contents = new Map(files.map((file) => [pathOf(file), file.data]));
  const units = unitsOf(release.name, files);
  for (const { part } of units) {
    const names = files.filter((file) => file.part === part).map(({ name }) => name);
    contents.set(`${part}/${KUSTOMIZATION_FILE}`, kustomizationFile({ resources: names }));
  }
  contents.set(
    KUSTOMIZATION_FILE,
    kustomizationFile({ resources: units.map(({ part }) => part) }, formatFirstRender(firstRender)),
  );

  const { folder } = attempt.standing.package(release.name);
  const changes = folder.replaceWith(contents);
  if (origin && (!origin.reused || changes.size > 0)) {
    const fingerprint = folder.fingerprintAfter(changes);
    saveOutlines(fingerprint, files);
    saveReceipt(origin.inputs, fingerprint, { facts: origin.facts, paths: own.map(pathOf), encrypts });
  }
  return { files, changes };
}
