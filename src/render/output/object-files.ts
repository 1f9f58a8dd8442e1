import type { Notify } from "../../base/notice.ts";
import { awaitsUpgrade } from "../../gitops/hooks.ts";
import { withRevision } from "../../gitops/job-runs.ts";
import { idleClaims } from "../../gitops/needs.ts";
import { outlineOf } from "../../gitops/outline.ts";
import { applySyncRules } from "../../gitops/rules.ts";
import { assignParts } from "../../gitops/stages.ts";
import { type Part, unitsOf } from "../../gitops/units.ts";
import { assignWaves } from "../../gitops/waves.ts";
import { describeObject, isEncrypted, type KubeObject } from "../../objects/object.ts";
import { isJob } from "../../objects/pods.ts";
import { troublesKustomize } from "../../objects/write-yaml.ts";
import type { Release } from "../../project/clusters.ts";
import type { Attempt, Draft } from "../attempt.ts";
import type { Facts } from "../cache.ts";
import { digestOf, type FirstRender, PAST } from "../first-render.ts";
import { formatRecord, holdsGeneratedSecret, type TrackedObject } from "../generated/fields.ts";
import { keepGenerated } from "../generated/keep.ts";
import { encryptSecret, warnOfOtherRecipients } from "../generated/sops.ts";
import { settleObjects } from "../settle.ts";
import { fileNamesOf } from "./file-names.ts";
import { markedText } from "./rendered-folder.ts";
import { type ObjectFile, type RenderedPackage, revisionOf } from "./rendered-package.ts";

/** A package with a file for each object. The objects themselves are no longer needed. */
export interface Finished {
  readonly files: readonly ObjectFile[];
  /** Whether sops guards a generated value in it. */
  readonly encrypts: boolean;
  readonly firstRender: FirstRender;
  /** What its receipt says, where it can have one. */
  readonly origin?: { readonly inputs: string; readonly facts: Facts; readonly reused: boolean };
}

export async function finishPackage(
  attempt: Attempt,
  draft: Omit<Draft, "written">,
  notify: Notify,
): Promise<Finished> {
  const { release } = draft;
  const former = attempt.formerSelf(release, draft.objects);
  const now = { chart: draft.chartDigest, objects: draft.objects.some(awaitsUpgrade) ? digestOf(draft) : undefined };
  const firstRender = await attempt.firstRender(release, draft.objects, now);
  const fresh = settleObjects(draft, firstRender.objects === PAST ? "upgrade" : "install", notify);

  const choice = attempt.scope.generated(release);
  const entries = keepGenerated(release, fresh, attempt.committed(release, fresh), choice, notify);
  return {
    files: await objectFiles(attempt, release, entries, notify, { former, chartVersion: draft.chartVersion }),
    encrypts: release.secrets === "sops" && entries.some(holdsGeneratedSecret),
    firstRender,
  };
}

/** Sorts a package's objects into sync units, and gives each its file. `former` is the package as last rendered. */
export async function objectFiles(
  attempt: Attempt,
  release: Release,
  entries: readonly TrackedObject[],
  notify: Notify,
  { former, chartVersion }: { former?: RenderedPackage | undefined; chartVersion?: string | undefined } = {},
): Promise<ObjectFile[]> {
  const { project } = attempt.scope;
  const { folder } = attempt.standing.package(release.name);
  const objects = entries.map(({ object }) => object);
  const names = fileNamesOf(objects, release.namespace);
  const parts = assignParts(objects, (object) => former?.stages.get(names.get(object) ?? ""));
  const partOf = (object: KubeObject): Part => parts.get(object) ?? "main";
  const waves = assignWaves(parts, release.sync);
  const idle = new Set(
    unitsOf(
      release.name,
      objects.map((object) => ({ object, part: partOf(object) })),
    ).flatMap((unit) => idleClaims(unit.objects)),
  );

  const fileOf = ({ object: given, generated }: TrackedObject, object: KubeObject): ObjectFile => {
    const name = names.get(given) ?? "";
    const data = Buffer.from(markedText(name, object, generated.map(formatRecord).join("")));
    // The copy lets go of the text that the object was parsed from.
    return { part: partOf(given), name, data, object: structuredClone(outlineOf(object)) };
  };
  const files: ObjectFile[] = [];
  for (const entry of entries) {
    const path = `${folder.path}/${partOf(entry.object)}/${names.get(entry.object)}`;
    const holdsPassword = holdsGeneratedSecret(entry);
    const surroundings = { idleClaim: idle.has(entry.object), holdsPassword, wave: waves.get(entry.object) ?? 0 };
    const sealed = release.secrets === "sops" && holdsPassword;
    let object = applySyncRules(entry.object, surroundings);
    // The ciphertext is larger, and is what later renders will go by.
    if (sealed && !isEncrypted(object))
      object = applySyncRules(await encryptSecret(project, object, path), surroundings);
    if (sealed) warnOfOtherRecipients(project, object, path, notify);
    const file = fileOf(entry, object);
    if (troublesKustomize(file.data.toString())) {
      const message = `${describeObject(object)} holds a control character, a "<<" key or a very long key, which kustomize will change or refuse`;
      notify({ level: "warning", message });
    }
    files.push(file);
  }

  const revision = objects.some(isJob) ? revisionOf(files, chartVersion) : "";
  return files.map((file, index) => {
    if (!isJob(file.object)) return file;
    const [standing] = former?.outlinesNamed(file.name) ?? [];
    return fileOf(entries[index] as TrackedObject, withRevision(file.object, revision, standing));
  });
}
