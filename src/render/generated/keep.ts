import { KubegraftError } from "../../base/errors.ts";
import type { Notify } from "../../base/notice.ts";
import { indent } from "../../base/text.ts";
import { withSubstitutionOf } from "../../gitops/rules.ts";
import { describeObject, identityOf, isEncrypted, type KubeObject, setValueAt, valueAt } from "../../objects/object.ts";
import type { Release } from "../../project/clusters.ts";
import {
  describeField,
  type GeneratedField,
  holdsGeneratedSecret,
  SECRET_MAPS,
  type TrackedObject,
  withCiphertext,
} from "./fields.ts";
import { applySecretsSetting, assertOmittedAreSpared } from "./secrets.ts";

/** The user's answer when the committed generated values may no longer fit. */
export type GeneratedChoice = "stop" | "keep" | "regenerate";

const UNRECORDED = "";

interface Committed {
  readonly field: GeneratedField;
  readonly object: KubeObject;
}

interface Doubt {
  readonly reason: string;
  /** Keeping is impossible: it would take the private key. */
  readonly sealed: boolean;
}

/**
 * Puts the committed generated values in place of this render's. They are one set, so that a certificate and its CA
 * stay a pair: either all are kept or all are new, unless the user says to mix them.
 */
export function keepGenerated(
  release: Release,
  fresh: readonly TrackedObject[],
  standing: readonly TrackedObject[],
  choice: GeneratedChoice,
  notify: Notify,
): TrackedObject[] {
  const written = applySecretsSetting(release, fresh, notify);
  if (release.secrets === "omit") assertOmittedAreSpared(release, fresh, standing);
  const committed = committedFields(written, standing);

  const doubts = [
    ...(committed.size > 0 ? written.flatMap((entry) => doubtsAbout(entry, committed, release)) : []),
    ...newlyClear(written, standing),
  ];
  const blocking = doubts.filter(({ sealed }) => sealed || choice === "stop");
  if (blocking.length > 0) throw stale(release.name, blocking);
  return written.map((entry) => restore(entry, committed));
}

/**
 * The same with no questions asked, so that the app reads the values that will be written. Ciphertext is no use to it.
 */
export function withCommittedValues(fresh: readonly TrackedObject[], standing: readonly TrackedObject[]): KubeObject[] {
  const committed = committedFields(
    fresh,
    standing.filter(({ object }) => !isEncrypted(object)),
  );
  return fresh.map((entry) => restore(entry, committed).object);
}

/**
 * By id. A value that stands in a generated field counts even with no record, as after a formatter took the comments.
 */
function committedFields(fresh: readonly TrackedObject[], standing: readonly TrackedObject[]): Map<string, Committed> {
  const byIdentity = new Map(standing.map(({ object }) => [identityOf(object), object]));
  const unrecorded = fresh.flatMap((entry) => {
    const object = byIdentity.get(identityOf(entry.object));
    return object ? entry.generated.map((field) => ({ field: { ...field, inputs: UNRECORDED }, object })) : [];
  });
  const recorded = standing.flatMap(({ object, generated }) => generated.map((field) => ({ field, object })));
  // A list index may have shifted, so only a record can vouch for one.
  const candidates = [
    ...unrecorded.filter(({ field }) => field.path.every((step) => typeof step === "string")),
    ...recorded,
  ];
  return new Map(
    candidates
      .filter(({ object, field }) => valueAt(object, ...field.path) !== undefined)
      .map((each) => [each.field.id, each]),
  );
}

/** Checksums and restart stamps. Nothing is paired with them, so they follow their inputs without a stop. */
function isStamp({ path }: GeneratedField): boolean {
  return path.at(-3) === "metadata" && (path.at(-2) === "annotations" || path.at(-2) === "labels");
}

function isFedAlike({ inputs, coarseInputs = inputs }: GeneratedField, before: GeneratedField | undefined): boolean {
  return before?.inputs === inputs || before?.inputs === coarseInputs;
}

/** The committed ciphertext of a Secret, found by any of its fields. */
function ciphertextOf({ generated }: TrackedObject, committed: ReadonlyMap<string, Committed>): KubeObject | undefined {
  return generated.map(({ id }) => committed.get(id)?.object).find((object) => object && isEncrypted(object));
}

function doubtsAbout(entry: TrackedObject, committed: ReadonlyMap<string, Committed>, { secrets }: Release): Doubt[] {
  const ciphertext = ciphertextOf(entry, committed);
  if (ciphertext && secrets !== "sops")
    return [{ reason: `${describeObject(entry.object)} is committed encrypted`, sealed: true }];

  const dataKeys = (object: KubeObject): string =>
    SECRET_MAPS.map((map) => Object.keys(object[map] ?? {}).sort()).join(";");
  const doubts = entry.generated.flatMap((field): Doubt[] => {
    const before = committed.get(field.id)?.field;
    const subject = describeField(entry.object, field);
    if (isFedAlike(field, before) || isStamp(field)) return [];
    if (before?.inputs === UNRECORDED) {
      return field.path.length === 0
        ? []
        : [{ reason: `${subject} has a value that is not recorded as generated`, sealed: false }];
    }
    if (field.path.length === 0)
      return ciphertext ? [{ reason: `${subject} changed, inside the ciphertext`, sealed: true }] : [];
    return [
      { reason: before ? `${subject} was made from inputs that have changed` : `${subject} is new`, sealed: false },
    ];
  });
  if (ciphertext && dataKeys(ciphertext) !== dataKeys(entry.object)) {
    doubts.push({ reason: `${describeObject(entry.object)} is encrypted, and its keys have changed`, sealed: true });
  }
  return doubts;
}

function newlyClear(written: readonly TrackedObject[], standing: readonly TrackedObject[]): Doubt[] {
  const encrypted = new Set(
    standing.filter(({ object }) => isEncrypted(object)).map(({ object }) => identityOf(object)),
  );
  return written
    .filter((entry) => encrypted.has(identityOf(entry.object)) && !holdsGeneratedSecret(entry))
    .map(({ object }) => ({
      reason: `${describeObject(object)} has no generated value any more, and would be written in the clear`,
      sealed: false,
    }));
}

function stale(name: string, doubts: readonly Doubt[]): KubegraftError {
  const regenerate = `Run the command with \`--regenerate\` (\`kubegraft render --regenerate ${name}\`) to replace all of the package's generated values`;
  const reasons = indent(doubts.map(({ reason }) => reason).join("\n"));
  return new KubegraftError("generated-values", `the committed generated values may no longer fit:\n${reasons}`, {
    hint: doubts.some(({ sealed }) => sealed)
      ? `${regenerate}. \`--keep-generated\` cannot change what is encrypted.`
      : `${regenerate}, or with \`--keep-generated\` to keep each committed field whole and add the new ones.`,
  });
}

function restore(entry: TrackedObject, committed: ReadonlyMap<string, Committed>): TrackedObject {
  if (entry.generated.length === 0) return entry;
  const object = structuredClone(entry.object);
  for (const field of entry.generated) {
    const before = committed.get(field.id);
    if (before === undefined || (isStamp(field) && !isFedAlike(field, before.field))) continue;
    setValueAt(object, field.path, valueAt(before.object, ...before.field.path) ?? null);
  }
  const ciphertext = ciphertextOf(entry, committed);
  const stored = ciphertext ? withSubstitutionOf(withCiphertext(object, ciphertext), ciphertext) : object;
  return { object: stored, generated: entry.generated };
}
