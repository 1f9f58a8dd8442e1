import { sha256 } from "../../base/tree.ts";
import { differences } from "../../objects/differences.ts";
import {
  describeObject,
  type FieldPath,
  identityOf,
  isFields,
  isSecret,
  type KubeObject,
  type Value,
  valueAt,
} from "../../objects/object.ts";
import { unicodeEscape, writeYaml } from "../../objects/write-yaml.ts";

/** A field that differs from one render to the next. Its object's file records it in a comment. */
export interface GeneratedField {
  /** Empty for the rest of an encrypted Secret: the keys that are not generated. */
  readonly path: FieldPath;
  /** Names the field across upgrades, even in an object whose name is generated. */
  readonly id: string;
  /** Changes when something that feeds the value does. It is made from the probe, never from the value. */
  readonly inputs: string;
  /** The same without the details of placeholders, as records that are older than those have it. */
  readonly coarseInputs?: string;
}

export interface TrackedObject {
  readonly object: KubeObject;
  readonly generated: readonly GeneratedField[];
  /** The object with stand-ins, while it is fresh from its chart. */
  readonly probe?: KubeObject;
}

export const SECRET_MAPS = ["data", "stringData"] as const;

function fingerprint(value: Value, edit = (text: string): string => text): string {
  return sha256(edit(writeYaml(value))).slice(-12);
}

/** For a field of the probe that has no stand-in. `detail` is the text around what is generated, where that is known. */
export function placeholder(settings: string, detail: Value | undefined): string {
  return `generated-${sha256(settings).slice(-16)}${detail === undefined ? "" : `-in-${fingerprint(detail)}`}`;
}

function withoutDetails(text: string): string {
  return text.replace(/(?<=generated-[0-9a-f]{16})-in-[0-9a-f]{12}/g, "");
}

/** Pairs each object with its probe, and finds what differs. */
export function findGenerated(objects: readonly KubeObject[], probes: readonly KubeObject[]): TrackedObject[] {
  const seen = new Map<string, number>();
  return objects.map((object, index) => {
    const probe = probes[index] ?? object;
    // Objects whose names differ only in a generated part have one name in the probe.
    const twins = seen.get(identityOf(probe)) ?? 0;
    seen.set(identityOf(probe), twins + 1);
    return { object, probe, generated: generatedFields(object, probe, `${identityOf(probe)}#${twins}`) };
  });
}

function generatedFields(object: KubeObject, probe: KubeObject, owner: string): GeneratedField[] {
  const found = differences(object, probe);
  const field = (path: FieldPath, stablePath: FieldPath, fedBy: Value): GeneratedField => {
    const id = fingerprint([owner, ...stablePath]);
    return { path, id, inputs: fingerprint([id, fedBy]), coarseInputs: fingerprint([id, fedBy], withoutDetails) };
  };
  const fields = found.map(({ path, stablePath }) => field(path, stablePath, valueAt(probe, ...path) ?? null));
  if (!fields.some((each) => isSecretData(object, each))) return fields;

  const otherKeys = SECRET_MAPS.map((map) =>
    Object.fromEntries(
      Object.entries(isFields(object[map]) ? object[map] : {}).filter(
        ([key, value]) => value === valueAt(probe, map, key),
      ),
    ),
  );
  return [...fields, field([], [], otherKeys)];
}

export function isSecretData(object: KubeObject, { path }: GeneratedField): boolean {
  return isSecret(object) && SECRET_MAPS.some((map) => map === path[0]);
}

export function holdsGeneratedSecret({ object, generated }: TrackedObject): boolean {
  return generated.some((field) => isSecretData(object, field));
}

/** The Secret with the parts that sops wrote in `encrypted`. */
export function withCiphertext(secret: KubeObject, encrypted: Value | undefined): KubeObject {
  return { ...secret, ...Object.fromEntries([...SECRET_MAPS, "sops"].map((key) => [key, valueAt(encrypted, key)])) };
}

export function describeField(object: KubeObject, { path }: GeneratedField): string {
  return `${describeObject(object)}: ${path.length > 0 ? path.join(".") : "a key that is not generated"}`;
}

export function formatRecord({ path, id, inputs }: GeneratedField): string {
  return `# kept: ${id} ${inputs} ${JSON.stringify(path).replace(/[^ -~]/g, unicodeEscape)}\n`;
}

export function parseRecords(text: string): GeneratedField[] {
  if (!text.includes("# kept: ")) return [];
  const step = String.raw`(?:\d+|"(?:[^"\\]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")`;
  const record = new RegExp(String.raw`^# kept: (\w+) (\w+) (\[(?:${step}(?:,${step})*)?\])\s*$`, "gm");
  return [...text.matchAll(record)].map(([, id = "", inputs = "", path = ""]) => ({
    id,
    inputs,
    path: JSON.parse(path) as FieldPath,
  }));
}
