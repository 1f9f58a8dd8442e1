import { k8s } from "cdk8s-plus-28";
import { Construct } from "constructs";
import { AGENT } from "../../api/names.ts";
import { agentPermissions } from "../../nodes/agent/permissions.ts";
import { AccountWithRoles } from "./access.ts";
import { OwnNodePolicy } from "./own-node-policy.ts";
import { container, labelsOf, podTemplate, resources, selectorOf, type WorkloadProps } from "./workload.ts";

const HOST_ROOT = "/host";

/** The node agent's DaemonSet and rights. Each pod is root on its node, and may write no other node's objects. */
export class AgentWorkload extends Construct {
  constructor(scope: Construct, id: string, props: WorkloadProps) {
    super(scope, id);
    const { namespace } = props;
    const account = { name: AGENT, namespace, permissions: [agentPermissions] };
    new AccountWithRoles(this, "access", account);
    new OwnNodePolicy(this, "own-node", account);
    new k8s.KubeDaemonSet(this, "daemon-set", {
      metadata: { name: AGENT, namespace, labels: labelsOf(AGENT) },
      spec: {
        selector: { matchLabels: selectorOf(AGENT) },
        // An agent resumes from its journal, and one node that is down must not hold up a fleet's upgrade.
        updateStrategy: { rollingUpdate: { maxUnavailable: k8s.IntOrString.fromString("25%") } },
        template: podTemplate(AGENT, props, podSpec(props)),
      },
    });
  }
}

function podSpec(props: WorkloadProps): k8s.PodSpec {
  return {
    nodeSelector: typeof props.agent === "object" ? props.agent.nodeSelector : undefined,
    priorityClassName: props.priorityClassName ?? "system-node-critical",
    // The agent needs time to finish its current step.
    terminationGracePeriodSeconds: 60,
    tolerations: [{ operator: "Exists" }],
    // Host commands run in the namespaces of the host's process 1.
    hostPid: true,
    volumes: [{ name: "host", hostPath: { path: "/", type: "Directory" } }],
    containers: [
      container("agent", props, {
        env: [{ name: "HOST_ROOT", value: HOST_ROOT }],
        resources: resources("10m", "80Mi"),
        securityContext: { privileged: true, runAsUser: 0, runAsGroup: 0, readOnlyRootFilesystem: true },
        volumeMounts: [{ name: "host", mountPath: HOST_ROOT, mountPropagation: "HostToContainer" }],
      }),
    ],
  };
}
