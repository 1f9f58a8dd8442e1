import { BUILTIN_KINDS } from "./builtin.ts";
import type { BuiltinType } from "./builtin-table.ts";
import table from "./builtin-types.generated.json" with { type: "json" };

const TYPES: Readonly<Record<string, BuiltinType>> = table as Record<string, BuiltinType>;

/** `undefined` for scalars, lists, free maps and unknown names. */
export function builtinType(name: string): BuiltinType | undefined {
  return Object.hasOwn(TYPES, name) ? TYPES[name] : undefined;
}

/** The name of a kind's type, where the table has that very version. */
export function typeNameOf(apiVersion: string, kind: string): string | undefined {
  return BUILTIN_KINDS.find((api) => api.apiVersion === apiVersion && api.kind === kind)?.type;
}
