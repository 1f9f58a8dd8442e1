export type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete";

export interface Permission {
  /** `""` is the core group. */
  readonly group: string;
  readonly resources: readonly string[];
  readonly verbs: readonly Verb[];
  /** Default: any name. */
  readonly names?: readonly string[];
}

/** The API access that one part of the runtime needs. The RBAC objects are rendered from these lists alone. */
export interface Permissions {
  readonly cluster: readonly Permission[];
  /** Permissions that apply only in the runtime's own namespace. */
  readonly namespace: readonly Permission[];
}

export const READ: readonly Verb[] = ["get", "list", "watch"];
