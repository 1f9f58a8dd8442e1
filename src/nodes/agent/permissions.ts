import { GROUP } from "../../api/names.ts";
import type { Permissions } from "../../kube/permissions.ts";

/** RBAC cannot say "its own node's": an admission policy narrows the one write to that. */
export const agentPermissions: Permissions = {
  cluster: [
    { group: GROUP, resources: ["nodeconfigs", "nodedisruptionpolicies", "nodestates"], verbs: ["list", "watch"] },
    { group: GROUP, resources: ["nodestates/status"], verbs: ["update"] },
  ],
  namespace: [],
};
