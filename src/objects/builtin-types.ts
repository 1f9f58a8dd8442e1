import { BUILTIN_KINDS } from "./builtin.ts";
import type { BuiltinType } from "./builtin-table.ts";
import table from "./builtin-types.generated.json" with { type: "json" };

const TYPES: Readonly<Record<string, BuiltinType>> = table as Record<string, BuiltinType>;

/** Returns a struct type's fields, or `undefined` for scalars, lists, free maps and unknown names. */
export function builtinType(name: string): BuiltinType | undefined {
  return Object.hasOwn(TYPES, name) ? TYPES[name] : undefined;
}

/** Returns the name of a kind's type, if the table has exactly that API version. */
export function typeNameOf(apiVersion: string, kind: string): string | undefined {
  return BUILTIN_KINDS.find((api) => api.apiVersion === apiVersion && api.kind === kind)?.type;
}
