import type { Permissions } from "./permissions.ts";

export const rolloutPermissions: Permissions = { cluster: [], namespace: [] };
