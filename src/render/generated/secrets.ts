import { KubegraftError } from "../../base/errors.ts";
import type { Notify } from "../../base/notice.ts";
import { abbreviate, indent } from "../../base/text.ts";
import { isSpared } from "../../gitops/marks.ts";
import { describeObject, identityOf, type KubeObject, valueAt } from "../../objects/object.ts";
import type { Release } from "../../project/clusters.ts";
import {
  describeField,
  type GeneratedField,
  holdsGeneratedSecret,
  isSecretData,
  type TrackedObject,
} from "./fields.ts";

/** Returns the objects that the package's `secrets` setting allows to be written. */
export function applySecretsSetting(
  { name, secrets }: Release,
  fresh: readonly TrackedObject[],
  notify: Notify,
): TrackedObject[] {
  const secret = fresh.filter(holdsGeneratedSecret);
  if (secret.length > 0 && secrets === undefined) throw undecided(name, secret);
  if (secrets !== "plain") warnOfCopies(fresh, notify);
  if (secrets === "omit") {
    for (const { object } of secret) {
      notify({ level: "notice", message: `${describeObject(object)} is left out (secrets: omit); create it yourself` });
    }
    return fresh.filter((entry) => !secret.includes(entry));
  }
  // A Secret's other keys need a record only when they are encrypted. In the clear they can be compared.
  return fresh.map(({ object, generated }) => ({
    object,
    generated: generated.filter(({ path }) => path.length > 0 || secrets === "sops"),
  }));
}

/** The engines read the annotations of the live Secret, so it must be marked as kept before it leaves git. */
export function assertOmittedAreSpared(
  { name }: Release,
  fresh: readonly TrackedObject[],
  previous: readonly TrackedObject[],
): void {
  const omitted = new Set(fresh.filter(holdsGeneratedSecret).map(({ object }) => identityOf(object)));
  const exposed = previous.find(({ object }) => omitted.has(identityOf(object)) && !isSpared(object));
  if (exposed === undefined) return;
  throw new KubegraftError("would-prune", `\`secrets: omit\` would delete the live ${describeObject(exposed.object)}`, {
    hint: `Put \`secrets\` back as it was, run \`kubegraft render ${name}\`, and let that commit sync: it protects the Secret. Then switch to \`omit\`.`,
  });
}

function undecided(name: string, secrets: readonly TrackedObject[]): KubegraftError {
  const lines = secrets.map(({ object, generated }) => {
    const keys = generated.filter((field) => isSecretData(object, field)).map(({ path }) => String(path.at(-1)));
    return `${describeObject(object)}: ${abbreviate(keys, 10)}`;
  });
  const message = `the chart generates secret values, which would be committed in the clear:\n${indent(lines.join("\n"))}`;
  return new KubegraftError("generated-secret", message, {
    hint:
      `Give the chart a value or an existing Secret for each, or set on package ${name} one of ` +
      "`secrets: sops` (encrypt them), `secrets: omit` (you create them) and `secrets: plain` (commit them).",
  });
}

/** Hiding a Secret is no use when the chart also writes its value elsewhere. */
function warnOfCopies(fresh: readonly TrackedObject[], notify: Notify): void {
  const secrets = fresh.flatMap((entry) =>
    entry.generated.filter((field) => isSecretData(entry.object, field)).flatMap((field) => secretWords(entry, field)),
  );
  for (const { object, generated } of fresh) {
    for (const field of generated.filter((each) => !isSecretData(object, each))) {
      const value = String(valueAt(object, ...field.path));
      if (!value.includes("PRIVATE KEY-----") && !secrets.some((secret) => value.includes(secret))) continue;
      const message = `${describeField(object, field)} holds a generated secret outside a Secret, and is written in the clear`;
      notify({ level: "warning", message });
    }
  }
}

/** The generated parts of a value, such as the password in a URL. Certificates are public. */
function secretWords({ object, steady = object }: TrackedObject, { path }: GeneratedField): string[] {
  const clear = (secret: KubeObject): string => {
    const value = String(valueAt(secret, ...path));
    return path[0] === "data" ? Buffer.from(value, "base64").toString() : value;
  };
  const [text, fixed] = [clear(object), clear(steady)];
  if (text.startsWith("-----BEGIN CERTIFICATE")) return [];
  const words = text.includes("-----BEGIN")
    ? []
    : (text.match(/[A-Za-z0-9]{8,}/g) ?? []).filter((word) => !fixed.includes(word));
  return [text, ...words]
    .filter((word) => word.length >= 6)
    .flatMap((word) => [word, Buffer.from(word).toString("base64")]);
}
