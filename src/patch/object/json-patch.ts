import { isDeepStrictEqual } from "node:util";
import { didYouMean, plural } from "../../base/text.ts";
import { type Fields, isFields, setField, type Value, valueAt } from "../../objects/object.ts";
import { YamlBudget } from "../../objects/yaml-budget.ts";
import { PatchFault } from "./patch-fault.ts";

/** One operation of an RFC 6902 JSON Patch. */
export type JsonPatchOperation =
  | { readonly op: "add" | "replace" | "test"; readonly path: string; readonly value: Value }
  | { readonly op: "move" | "copy"; readonly path: string; readonly from: string }
  | { readonly op: "remove"; readonly path: string };

/** Returns a patched copy. Errors name paths and keys but never a value, which could come from a Secret. */
export function applyOperations(document: Value, operations: readonly JsonPatchOperation[], place: string): Value {
  // The document is wrapped in a map so that its top has a parent, like every other location.
  const holder: Fields = { "": structuredClone(document) };
  // Each `copy` can double the object's size, as a YAML alias can, so copies count against the same limits.
  const copies = new YamlBudget();
  copies.startDocument("", () => place);
  for (const [index, operation] of operations.entries()) {
    try {
      perform(holder, operation, copies);
    } catch (error) {
      if (!(error instanceof PatchFault)) throw error;
      throw new PatchFault(`operation ${index + 1} (${operation.op} ${operation.path}): ${error.message}`, error.hint);
    }
  }
  return holder[""] ?? null;
}

function perform(holder: Fields, operation: JsonPatchOperation, copies: YamlBudget): void {
  const { path } = operation;
  switch (operation.op) {
    case "add":
      insert(locate(holder, path), structuredClone(operation.value));
      break;
    case "remove":
      take(locate(holder, path));
      break;
    case "replace":
      take(locate(holder, path));
      insert(locate(holder, path), structuredClone(operation.value));
      break;
    case "copy": {
      const value = read(locate(holder, operation.from));
      copies.spendAll(value, path.split("/").length);
      insert(locate(holder, path), structuredClone(value));
      break;
    }
    case "move": {
      if (path.startsWith(`${operation.from}/`)) throw new PatchFault(`${operation.from} cannot move into itself`);
      const value = take(locate(holder, operation.from));
      insert(locate(holder, path), value);
      break;
    }
    case "test":
      if (!isDeepStrictEqual(read(locate(holder, path)), operation.value)) {
        throw new PatchFault("the object has another value there", "Check whether upstream changed or moved it.");
      }
  }
}

/** A key of a map or an index of a list. It need not have a value yet. */
interface Location {
  readonly parent: Fields | Value[];
  readonly key: string;
  readonly pointer: string;
}

function locate(holder: Fields, pointer: string): Location {
  let location: Location = { parent: holder, key: "", pointer: "" };
  for (const token of pointer.split("/").slice(1)) {
    const parent = read(location);
    if (!isFields(parent) && !Array.isArray(parent)) throw new PatchFault(`${location.pointer} is no map or list`);
    const key = token.replaceAll("~1", "/").replaceAll("~0", "~");
    location = { parent, key, pointer: `${location.pointer}/${token}` };
  }
  return location;
}

function indexOf(key: string): number {
  return /^(0|[1-9]\d*)$/.test(key) ? Number(key) : Number.NaN;
}

function read(location: Location): Value {
  const { parent, key } = location;
  const value = valueAt(parent, Array.isArray(parent) ? indexOf(key) : key);
  if (value === undefined) throw absent(location);
  return value;
}

function take(location: Location): Value {
  const value = read(location);
  if (Array.isArray(location.parent)) location.parent.splice(indexOf(location.key), 1);
  else delete location.parent[location.key];
  return value;
}

function insert(location: Location, value: Value): void {
  const { parent, key } = location;
  if (Array.isArray(parent)) {
    const index = key === "-" ? parent.length : indexOf(key);
    if (!(index <= parent.length)) throw absent(location);
    parent.splice(index, 0, value);
  } else setField(parent, key, value);
}

function absent({ parent, key, pointer }: Location): PatchFault {
  return new PatchFault(`${pointer} does not exist`, adviceOn(parent, key));
}

function adviceOn(parent: Fields | Value[], key: string): string {
  if (Array.isArray(parent)) return `That list has ${plural(parent.length, "item")}, counted from 0; \`-\` appends.`;
  const keys = Object.keys(parent);
  if (keys.some((other) => other.startsWith(`${key}/`))) return "Write a / inside a key as ~1.";
  return `${didYouMean(key, keys) ?? "That map is empty."} To create it, \`add\` it first.`;
}
