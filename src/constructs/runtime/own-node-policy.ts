import { ApiObject } from "cdk8s";
import type { k8s } from "cdk8s-plus-28";
import { Construct } from "constructs";
import { GROUP } from "../../api/names.ts";
import { type Permissions, READ } from "../../kube/permissions.ts";
import type { AccountProps } from "./access.ts";
import { labelsOf } from "./workload.ts";

const apiVersion = "admissionregistration.k8s.io/v1";

/** These are guarded even where RBAC grants nothing, in case someone adds a role. `nodes/status` can set labels. */
const ALWAYS_GUARDED = [
  { group: "", resources: ["nodes", "nodes/status"] },
  { group: GROUP, resources: ["nodestates", "nodestates/status"] },
];

/** The node name that the API server puts in a pod's token, in CEL. It is "" for a token that is bound to no node. */
const OWN_NODE = "request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')";

/**
 * Lets the account write only objects that are named after its own node. RBAC cannot express that, so admission does.
 */
export class OwnNodePolicy extends Construct {
  constructor(scope: Construct, id: string, { name, namespace, permissions }: AccountProps) {
    super(scope, id);
    const metadata = { name: `${name}-own-node`, labels: labelsOf(name) };
    new ApiObject(this, "policy", {
      apiVersion,
      kind: "ValidatingAdmissionPolicy",
      metadata,
      spec: {
        failurePolicy: "Fail",
        matchConstraints: { resourceRules: guardedResources(permissions) },
        matchConditions: [
          { name: "agent", expression: `request.userInfo.username == 'system:serviceaccount:${namespace}:${name}'` },
        ],
        variables: [{ name: "node", expression: OWN_NODE }],
        validations: [
          {
            expression: "variables.node != ''",
            reason: "Forbidden",
            message: "the node agent needs the token of a pod that runs on a node",
          },
          {
            expression: "request.name == variables.node",
            reason: "Forbidden",
            messageExpression: "'the agent of node ' + variables.node + ' may write only objects of that name'",
          },
        ],
      },
    });
    new ApiObject(this, "binding", {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata,
      spec: { policyName: metadata.name, validationActions: ["Deny"] },
    });
  }
}

function guardedResources(permissions: readonly Permissions[]): k8s.RuleWithOperations[] {
  const granted = permissions.flatMap(({ cluster, namespace }) => [...cluster, ...namespace]);
  const writable = granted.filter(({ verbs }) => verbs.some((verb) => !READ.includes(verb)));
  const all = [...ALWAYS_GUARDED, ...writable];
  return [...new Set(all.map(({ group }) => group))].sort().map((group) => ({
    apiGroups: [group],
    apiVersions: ["*"],
    operations: ["CREATE", "UPDATE", "DELETE"],
    resources: [...new Set(all.flatMap((each) => (each.group === group ? each.resources : [])))].sort(),
  }));
}
