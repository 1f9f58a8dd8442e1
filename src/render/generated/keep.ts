// Stage 5: puts the committed generated values in place of the new ones, so that a render rotates no password.

import { KubegraftError } from "../../base/errors.ts";
import { indent } from "../../base/text.ts";
import { withSubstitutionOf } from "../../gitops/rules.ts";
import { describeObject, identityOf, isEncrypted, type KubeObject, setValueAt, valueAt } from "../../objects/object.ts";
import type { Release } from "../../project/clusters.ts";
import type { PackageJob, Settled } from "../model.ts";
import { committedFor } from "./committed.ts";
import {
  describeField,
  type GeneratedField,
  holdsGeneratedSecret,
  SECRET_MAPS,
  type TrackedObject,
  withCiphertext,
} from "./fields.ts";
import { applySecretsSetting, assertOmittedAreSpared } from "./secrets.ts";

const UNRECORDED = "";

interface Committed {
  readonly field: GeneratedField;
  readonly object: KubeObject;
}

interface Doubt {
  readonly reason: string;
  /** Whether keeping the value is impossible, because that would take the private key. */
  readonly sealed: boolean;
}

/**
 * A package's generated values are one set, so that a certificate and its CA stay a pair. Either all are kept or all are
 * new, unless the user chooses to mix them.
 */
export function keepGeneratedValues(job: PackageJob, settled: Settled): Settled {
  const { release, generated: choice } = job;
  const fresh = settled.objects;
  const previous = committedFor(job, fresh);
  const notices = [...settled.notices];
  const written = applySecretsSetting(release, fresh, (notice) => void notices.push(notice));
  if (release.secrets === "omit") assertOmittedAreSpared(release, fresh, previous);
  const committed = committedFields(written, previous);

  const doubts = [
    ...(committed.size > 0 ? written.flatMap((entry) => doubtsAbout(entry, committed, release)) : []),
    ...newlyClear(written, previous),
  ];
  const blocking = doubts.filter(({ sealed }) => sealed || choice === "stop");
  if (blocking.length > 0) throw stale(job.command, blocking);
  return { ...settled, notices, objects: written.map((entry) => restore(entry, committed)) };
}

/** Puts the committed values in without any check, so that the app reads what will be written. It skips ciphertext. */
export function withCommittedValues(job: PackageJob, fresh: readonly TrackedObject[]): KubeObject[] {
  const clear = committedFor(job, fresh).filter(({ object }) => !isEncrypted(object));
  const committed = committedFields(fresh, clear);
  return fresh.map((entry) => restore(entry, committed).object);
}

/** The committed fields, by id. A value in a generated field counts even if a formatter has removed its record. */
function committedFields(fresh: readonly TrackedObject[], previous: readonly TrackedObject[]): Map<string, Committed> {
  const byIdentity = new Map(previous.map(({ object }) => [identityOf(object), object]));
  const unrecorded = fresh.flatMap((entry) => {
    const object = byIdentity.get(identityOf(entry.object));
    return object ? entry.generated.map((field) => ({ field: { ...field, inputs: UNRECORDED }, object })) : [];
  });
  const recorded = previous.flatMap(({ object, generated }) => generated.map((field) => ({ field, object })));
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

/** A stamp is a checksum or a restart time. Nothing is paired with it, so it follows its inputs without a stop. */
function isStamp({ path }: GeneratedField): boolean {
  return path.at(-3) === "metadata" && (path.at(-2) === "annotations" || path.at(-2) === "labels");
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
    if (before?.inputs === field.inputs || isStamp(field)) return [];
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

function newlyClear(written: readonly TrackedObject[], previous: readonly TrackedObject[]): Doubt[] {
  const encrypted = new Set(
    previous.filter(({ object }) => isEncrypted(object)).map(({ object }) => identityOf(object)),
  );
  return written
    .filter((entry) => encrypted.has(identityOf(entry.object)) && !holdsGeneratedSecret(entry))
    .map(({ object }) => ({
      reason: `${describeObject(object)} has no generated value any more, and would be written in the clear`,
      sealed: false,
    }));
}

function stale(command: string, doubts: readonly Doubt[]): KubegraftError {
  const regenerate = `Run \`${command} --regenerate\` to replace all of the package's generated values`;
  const reasons = indent(doubts.map(({ reason }) => reason).join("\n"));
  return new KubegraftError("generated-values", `the committed generated values may no longer fit:\n${reasons}`, {
    hint: doubts.some(({ sealed }) => sealed)
      ? `${regenerate}. \`--keep-generated\` cannot change what is encrypted.`
      : `${regenerate}, or \`${command} --keep-generated\` to keep each committed field whole and add the new ones.`,
  });
}

function restore(entry: TrackedObject, committed: ReadonlyMap<string, Committed>): TrackedObject {
  if (entry.generated.length === 0) return entry;
  const object = structuredClone(entry.object);
  for (const field of entry.generated) {
    const before = committed.get(field.id);
    if (before === undefined || (isStamp(field) && before.field.inputs !== field.inputs)) continue;
    setValueAt(object, field.path, valueAt(before.object, ...before.field.path) ?? null);
  }
  const ciphertext = ciphertextOf(entry, committed);
  const stored = ciphertext ? withSubstitutionOf(withCiphertext(object, ciphertext), ciphertext) : object;
  return { object: stored, generated: entry.generated };
}
