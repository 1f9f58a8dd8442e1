import { idleClaims } from "../gitops/needs.ts";
import { applySyncRules } from "../gitops/rules.ts";
import { assignParts } from "../gitops/stages.ts";
import { type Part, type Unit, unitsOf } from "../gitops/units.ts";
import { describeObject, isEncrypted, type KubeObject } from "../objects/object.ts";
import { troublesKustomize } from "../objects/write-yaml.ts";
import type { Release } from "../project/clusters.ts";
import type { Notify } from "../project/notice.ts";
import type { Project } from "../project/project.ts";
import { compareText } from "../project/text.ts";
import type { Changes } from "../project/transaction.ts";
import { fileNamesOf } from "./file-names.ts";
import { formatRecord, holdsGeneratedSecret, type RenderedObject } from "./generated.ts";
import { KUSTOMIZATION_FILE, kustomizationText, markedText } from "./rendered-folder.ts";
import { assertValuesAreCommitted, encryptSecret, warnOfOtherRecipients } from "./sops.ts";
import type { StandingPackage } from "./standing.ts";

/** Sorts a package's objects into sync units, and gives each its file. */
export async function packageFiles(
  project: Project,
  release: Release,
  entries: readonly RenderedObject[],
  standing: StandingPackage,
  notify: Notify,
): Promise<{ units: Unit[]; changes: Changes }> {
  const objects = entries.map(({ object }) => object);
  const names = fileNamesOf(objects, release.namespace);
  const { stages } = standing;
  const parts = assignParts(objects, (object) => stages.get(names.get(object) ?? ""));
  const partOf = (object: KubeObject): Part => parts.get(object) ?? "main";
  const idle = new Set(
    unitsOf(
      release.name,
      objects.map((object) => ({ object, part: partOf(object) })),
    ).flatMap((unit) => idleClaims(unit.objects)),
  );
  if (entries.length === 0) notify({ level: "warning", message: "renders no objects" });
  if (release.secrets === "sops" && entries.some(holdsGeneratedSecret))
    await assertValuesAreCommitted(project, release);

  const texts = new Map<string, string>();
  const placed: { part: Part; name: string; object: KubeObject }[] = [];
  for (const entry of entries) {
    const [part, name] = [partOf(entry.object), names.get(entry.object) ?? ""];
    const path = `${standing.folder.path}/${part}/${name}`;
    let object = applySyncRules(entry.object, { idleClaim: idle.has(entry.object) });
    if (release.secrets === "sops" && holdsGeneratedSecret(entry) && !isEncrypted(object)) {
      object = await encryptSecret(project, object, path);
    }
    if (isEncrypted(object) && holdsGeneratedSecret(entry)) warnOfOtherRecipients(project, object, path, notify);
    const text = markedText(name, object, entry.generated.map(formatRecord).join(""));
    if (troublesKustomize(text)) {
      const message = `${describeObject(object)} holds a control character, a "<<" key or a very long key, which kustomize will change or refuse`;
      notify({ level: "warning", message });
    }
    texts.set(`${part}/${name}`, text);
    placed.push({ part, name, object });
  }

  // File order, which is also the order that a later run reads them back in.
  placed.sort((a, b) => compareText(a.name, b.name));
  const units = unitsOf(release.name, placed);
  for (const { part } of units) {
    texts.set(
      `${part}/${KUSTOMIZATION_FILE}`,
      kustomizationText(placed.filter((each) => each.part === part).map(({ name }) => name)),
    );
  }
  texts.set(KUSTOMIZATION_FILE, kustomizationText(units.map(({ part }) => part)));
  return { units, changes: standing.folder.replaceWith(texts) };
}
