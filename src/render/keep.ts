import { describeObject, identityOf, isEncrypted, type KubeObject, setValueAt, valueAt } from "../objects/object.ts";
import type { Release } from "../project/clusters.ts";
import { KubegraftError } from "../project/errors.ts";
import type { Notify } from "../project/notice.ts";
import { abbreviate, indent } from "../project/text.ts";
import {
  describeField,
  type GeneratedField,
  holdsGeneratedSecret,
  isSecretData,
  type RenderedObject,
  SECRET_MAPS,
  withCiphertext,
} from "./generated.ts";

/** The user's answer when the committed generated values may no longer fit. */
export type GeneratedChoice = "stop" | "keep" | "regenerate";

type Settings = Pick<Release, "name" | "secrets">;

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
  settings: Settings,
  fresh: readonly RenderedObject[],
  standing: readonly RenderedObject[],
  choice: GeneratedChoice,
  notify: Notify,
): RenderedObject[] {
  const written = applySecretsSetting(settings, fresh, notify);
  const committed = new Map<string, Committed>();
  for (const { object, generated } of standing) {
    for (const field of generated) {
      if (valueAt(object, ...field.path) !== undefined) committed.set(field.id, { field, object });
    }
  }
  if (committed.size === 0) return written;

  const doubts = [
    ...written.flatMap((entry) => doubtsAbout(entry, committed, settings)),
    ...newlyClear(written, standing),
  ];
  const blocking = doubts.filter(({ sealed }) => sealed || choice === "stop");
  if (blocking.length > 0) throw stale(settings.name, blocking);
  return written.map((entry) => restore(entry, committed));
}

function applySecretsSetting(
  { name, secrets }: Settings,
  fresh: readonly RenderedObject[],
  notify: Notify,
): RenderedObject[] {
  const secret = fresh.filter(holdsGeneratedSecret);
  if (secret.length > 0 && secrets === undefined) {
    const lines = secret.map(({ object, generated }) => {
      const keys = generated.filter((field) => isSecretData(object, field)).map(({ path }) => String(path.at(-1)));
      return `${describeObject(object)}: ${abbreviate(keys, 10)}`;
    });
    throw new KubegraftError(
      "generated-secret",
      `the chart generates secret values, which would be committed in the clear:\n${indent(lines.join("\n"))}`,
      {
        hint:
          `Give the chart a value or an existing Secret for each, or set on package ${name} one of ` +
          "`secrets: sops` (encrypt them), `secrets: omit` (you create them) and `secrets: plain` (commit them).",
      },
    );
  }
  if (secrets !== "plain") warnOfCopies(fresh, notify);
  if (secrets === "omit") {
    for (const { object } of secret)
      notify({ level: "notice", message: `${describeObject(object)} is left out (secrets: omit); create it yourself` });
    return fresh.filter((entry) => !secret.includes(entry));
  }
  // In the clear, the other keys of a Secret speak for themselves.
  return fresh.map(({ object, generated }) => ({
    object,
    generated: generated.filter(({ path }) => path.length > 0 || secrets === "sops"),
  }));
}

/** Hiding a Secret is no use when the chart also writes its value elsewhere. Certificates are public. */
function warnOfCopies(fresh: readonly RenderedObject[], notify: Notify): void {
  const fields = fresh.flatMap(({ object, generated }) =>
    generated.map((field) => ({ object, field, value: valueAt(object, ...field.path) })),
  );
  const secrets = fields
    .filter(({ object, field }) => isSecretData(object, field))
    .map(({ field, value }) =>
      field.path[0] === "data" ? Buffer.from(String(value), "base64").toString() : String(value),
    )
    .filter((text) => text.length >= 6 && !text.startsWith("-----BEGIN CERTIFICATE"))
    .flatMap((text) => [text, Buffer.from(text).toString("base64")]);
  for (const { object, field, value } of fields) {
    if (isSecretData(object, field) || typeof value !== "string") continue;
    if (value.includes("PRIVATE KEY-----") || secrets.some((secret) => value.includes(secret))) {
      notify({
        level: "warning",
        message: `${describeField(object, field)} holds a generated secret outside a Secret, and is written in the clear`,
      });
    }
  }
}

/** Checksums and restart stamps. Nothing is paired with them, so they follow their inputs without a stop. */
function isStamp({ path }: GeneratedField): boolean {
  return path.at(-3) === "metadata" && (path.at(-2) === "annotations" || path.at(-2) === "labels");
}

/** The committed ciphertext of a Secret, found by any of its fields. */
function ciphertextOf(
  { generated }: RenderedObject,
  committed: ReadonlyMap<string, Committed>,
): KubeObject | undefined {
  return generated.map(({ id }) => committed.get(id)?.object).find((object) => object && isEncrypted(object));
}

function doubtsAbout(entry: RenderedObject, committed: ReadonlyMap<string, Committed>, { secrets }: Settings): Doubt[] {
  const ciphertext = ciphertextOf(entry, committed);
  if (ciphertext && secrets !== "sops")
    return [{ reason: `${describeObject(entry.object)} is committed encrypted`, sealed: true }];

  const dataKeys = (object: KubeObject): string =>
    SECRET_MAPS.map((map) => Object.keys(object[map] ?? {}).sort()).join(";");
  const doubts = entry.generated.flatMap((field): Doubt[] => {
    const before = committed.get(field.id)?.field;
    const subject = describeField(entry.object, field);
    if (before?.inputs === field.inputs || isStamp(field)) return [];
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

function newlyClear(written: readonly RenderedObject[], standing: readonly RenderedObject[]): Doubt[] {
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

function restore(entry: RenderedObject, committed: ReadonlyMap<string, Committed>): RenderedObject {
  if (entry.generated.length === 0) return entry;
  const object = structuredClone(entry.object);
  for (const field of entry.generated) {
    const before = committed.get(field.id);
    if (before === undefined || (isStamp(field) && before.field.inputs !== field.inputs)) continue;
    setValueAt(object, field.path, valueAt(before.object, ...before.field.path) ?? null);
  }
  const ciphertext = ciphertextOf(entry, committed);
  return { object: ciphertext ? withCiphertext(object, ciphertext) : object, generated: entry.generated };
}
