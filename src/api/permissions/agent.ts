import type { Permissions } from "./permissions.ts";

export const agentPermissions: Permissions = { cluster: [], namespace: [] };
