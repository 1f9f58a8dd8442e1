import { GROUP } from "../../api/names.ts";
import { type Permissions, READ } from "../../kube/permissions.ts";

export const readinessPermissions: Permissions = {
  cluster: [
    { group: "", resources: ["nodes", "nodes/status"], verbs: ["patch"] },
    // Pods are listed to see whether a node is idle.
    { group: "", resources: ["pods"], verbs: ["list"] },
    // A policy is patched to set and remove its finalizer.
    { group: GROUP, resources: ["gpureadinesspolicies"], verbs: [...READ, "patch"] },
    { group: GROUP, resources: ["certifications", "checkruns"], verbs: [...READ, "create", "delete"] },
    { group: GROUP, resources: ["gpureadinesspolicies/status", "certifications/status"], verbs: ["update"] },
  ],
  namespace: [],
};
