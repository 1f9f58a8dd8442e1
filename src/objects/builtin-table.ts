/** The shape of the tables that `scripts/generate-api-table.ts` writes. */

export type Scope = "Cluster" | "Namespaced";

export interface BuiltinKind {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly scope: Scope;
  /** This is false for the alpha and beta APIs that a cluster must switch on. */
  readonly servedByDefault: boolean;
  /** The name of the kind's entry in the table of types. */
  readonly type: string;
}

/**
 * `string`, `integer`, `number`, `boolean`, `int-or-string`, `quantity` or `any`; the name of a type, such as
 * `core.v1.Container`; or one of these after `[]` for a list, or after `{}` for a map with free keys.
 */
export type FieldType = string;

export interface ListRules {
  /** How server-side apply treats the list. It is left out for `atomic`, the default. */
  readonly type?: "map" | "set";
  /** The fields that together identify an item. */
  readonly keys?: readonly string[];
  /** The value that a key field has when an item leaves it out, such as TCP for a port's protocol. */
  readonly keyDefaults?: Readonly<Record<string, string>>;
  /** Whether a strategic merge patch merges the list instead of replacing it. */
  readonly merges?: true;
  /** The field that a strategic merge patch matches items by. A list of scalars has none. */
  readonly mergeKey?: string;
}

export interface BuiltinType {
  readonly fields: Readonly<Record<string, FieldType>>;
  readonly required?: readonly string[];
  /** The rules of each list field that is not atomic, by the field's name. */
  readonly lists?: Readonly<Record<string, ListRules>>;
}
