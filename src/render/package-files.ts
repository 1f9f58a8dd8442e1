import { idleClaims } from "../gitops/needs.ts";
import { outlineOf } from "../gitops/outline.ts";
import { applySyncRules } from "../gitops/rules.ts";
import { assignParts } from "../gitops/stages.ts";
import { type Part, unitsOf } from "../gitops/units.ts";
import { describeObject, isEncrypted, type KubeObject } from "../objects/object.ts";
import { troublesKustomize } from "../objects/write-yaml.ts";
import type { Release } from "../project/clusters.ts";
import type { Notify } from "../project/notice.ts";
import type { Attempt, Draft } from "./attempt.ts";
import { fileNamesOf } from "./file-names.ts";
import { formatRecord, holdsGeneratedSecret, type RenderedObject } from "./generated.ts";
import { keepGenerated } from "./keep.ts";
import type { Facts } from "./receipt.ts";
import { markedText } from "./rendered-folder.ts";
import { settleObjects } from "./settle.ts";
import { encryptSecret, warnOfOtherRecipients } from "./sops.ts";
import type { ObjectFile } from "./standing.ts";

/** A package with a file for each object. The objects themselves are no longer needed. */
export interface Finished {
  readonly files: readonly ObjectFile[];
  /** Whether sops guards a generated value in it. */
  readonly encrypts: boolean;
  /** What its receipt says, where it can have one. */
  readonly origin?: { readonly inputs: string; readonly facts: Facts; readonly reused: boolean };
}

export async function finishPackage(
  attempt: Attempt,
  draft: Omit<Draft, "written">,
  notify: Notify,
): Promise<Finished> {
  const { release } = draft;
  const fresh = settleObjects(draft, notify);
  const choice = attempt.scope.generated(release);
  const entries = keepGenerated(release, fresh, attempt.committed(release, fresh), choice, notify);
  return {
    files: await objectFiles(attempt, release, entries, notify),
    encrypts: release.secrets === "sops" && entries.some(holdsGeneratedSecret),
  };
}

/** Sorts a package's objects into sync units, and gives each its file. */
export async function objectFiles(
  attempt: Attempt,
  release: Release,
  entries: readonly RenderedObject[],
  notify: Notify,
): Promise<ObjectFile[]> {
  const { project } = attempt.scope;
  const { stages, folder } = attempt.standing.package(release.name);
  const objects = entries.map(({ object }) => object);
  const names = fileNamesOf(objects, release.namespace);
  const parts = assignParts(objects, (object) => stages.get(names.get(object) ?? ""));
  const partOf = (object: KubeObject): Part => parts.get(object) ?? "main";
  const idle = new Set(
    unitsOf(
      release.name,
      objects.map((object) => ({ object, part: partOf(object) })),
    ).flatMap((unit) => idleClaims(unit.objects)),
  );

  const files: ObjectFile[] = [];
  for (const entry of entries) {
    const [part, name] = [partOf(entry.object), names.get(entry.object) ?? ""];
    const path = `${folder.path}/${part}/${name}`;
    const withRules = (object: KubeObject): KubeObject => applySyncRules(object, { idleClaim: idle.has(entry.object) });
    const sealed = release.secrets === "sops" && holdsGeneratedSecret(entry);
    let object = withRules(entry.object);
    // The ciphertext is larger, and is what later renders will go by.
    if (sealed && !isEncrypted(object)) object = withRules(await encryptSecret(project, object, path));
    if (sealed) warnOfOtherRecipients(project, object, path, notify);
    const text = markedText(name, object, entry.generated.map(formatRecord).join(""));
    if (troublesKustomize(text)) {
      const message = `${describeObject(object)} holds a control character, a "<<" key or a very long key, which kustomize will change or refuse`;
      notify({ level: "warning", message });
    }
    // The copy lets go of the text that the object was parsed from.
    files.push({ part, name, data: Buffer.from(text), object: structuredClone(outlineOf(object)) });
  }
  return files;
}
