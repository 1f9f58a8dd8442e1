import type { Permissions } from "./permissions.ts";

export const readinessPermissions: Permissions = { cluster: [], namespace: [] };
