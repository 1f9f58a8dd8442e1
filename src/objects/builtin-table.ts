/** The shape of the tables that `scripts/generate-api-table.ts` writes. */

export type Scope = "Cluster" | "Namespaced";

export interface BuiltinKind {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly scope: Scope;
  /** False for the alpha and beta APIs that a cluster must switch on. */
  readonly servedByDefault: boolean;
  /** Its entry in the table of types. */
  readonly type: string;
}

/**
 * `string`, `integer`, `number`, `boolean`, `int-or-string`, `quantity` or `any`; the name of a type, such as
 * `core.v1.Container`; or one of these after `[]` for a list, or after `{}` for a map with free keys.
 */
export type FieldType = string;

export interface ListRules {
  /** How server-side apply treats the list. Left out for `atomic`, the default. */
  readonly type?: "map" | "set";
  /** The fields that together identify an item. */
  readonly keys?: readonly string[];
  /** What a key is when an item leaves it out, such as a port's protocol. */
  readonly keyDefaults?: Readonly<Record<string, string>>;
  /** Whether a strategic merge patch merges the list. Otherwise it replaces it. */
  readonly merges?: true;
  /** The field by which it merges; none for a list of scalars. */
  readonly mergeKey?: string;
}

export interface BuiltinType {
  readonly fields: Readonly<Record<string, FieldType>>;
  readonly required?: readonly string[];
  /** By field, for the lists that are not atomic. */
  readonly lists?: Readonly<Record<string, ListRules>>;
}
