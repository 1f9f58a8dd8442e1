import type { Permissions } from "./permissions.ts";

export const checkRunPermissions: Permissions = { cluster: [], namespace: [] };
