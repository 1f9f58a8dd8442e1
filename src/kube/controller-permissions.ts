import { CONTROLLER } from "../api/names.ts";
import { type Permissions, READ } from "./permissions.ts";

/** The permissions that the controller needs whichever loops it runs. */
export const controllerPermissions: Permissions = {
  cluster: [
    { group: "", resources: ["nodes"], verbs: READ },
    // Events of cluster-scoped objects go to the `default` namespace.
    { group: "", resources: ["events"], verbs: ["create"] },
  ],
  namespace: [
    { group: "coordination.k8s.io", resources: ["leases"], verbs: ["create"] },
    { group: "coordination.k8s.io", resources: ["leases"], verbs: ["get", "update"], names: [CONTROLLER] },
  ],
};
