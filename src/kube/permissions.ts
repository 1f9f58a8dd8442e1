export type Verb = "get" | "list" | "watch" | "create" | "update" | "patch" | "delete" | "deletecollection";

export interface Permission {
  /** `""` is the core group. */
  readonly group: string;
  readonly resources: readonly string[];
  readonly verbs: readonly Verb[];
  /** Default: any name. */
  readonly names?: readonly string[];
}

/** What one part of the runtime asks of the API server. RBAC is rendered from these and nothing else. */
export interface Permissions {
  readonly cluster: readonly Permission[];
  /** In the runtime's own namespace. */
  readonly namespace: readonly Permission[];
}

export const READ: readonly Verb[] = ["get", "list", "watch"];
