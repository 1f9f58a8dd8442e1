import { GROUP } from "../../api/names.ts";
import type { Permissions } from "../../kube/permissions.ts";

/** RBAC cannot limit an agent to its own node's NodeState, so an admission policy does that for the status write. */
export const agentPermissions: Permissions = {
  cluster: [
    { group: GROUP, resources: ["nodeconfigs", "nodedisruptionpolicies", "nodestates"], verbs: ["list", "watch"] },
    { group: GROUP, resources: ["nodestates/status"], verbs: ["update"] },
  ],
  namespace: [],
};
