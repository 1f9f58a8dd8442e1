import { k8s } from "cdk8s-plus-28";
import { Construct } from "constructs";
import { CONTROLLER, HEALTH_PORT, UNPROVEN_TAINT } from "../../api/names.ts";
import { readinessPermissions } from "../../gpu/readiness/permissions.ts";
import { checkRunPermissions } from "../../gpu/runs/permissions.ts";
import { controllerPermissions } from "../../kube/controller-permissions.ts";
import { rolloutPermissions } from "../../nodes/rollout/permissions.ts";
import { RUNTIME_USER } from "../../project/runtime-settings.ts";
import { AccountWithRoles } from "./access.ts";
import { container, labelsOf, PORT_NAME, podTemplate, resources, selectorOf, type WorkloadProps } from "./workload.ts";

/** The controller's Deployment, Service and rights. It runs two replicas, of which one leads. */
export class ControllerWorkload extends Construct {
  constructor(scope: Construct, id: string, props: WorkloadProps) {
    super(scope, id);
    const { namespace, agent } = props;
    const metadata = { name: CONTROLLER, namespace, labels: labelsOf(CONTROLLER) };
    const selector = { matchLabels: selectorOf(CONTROLLER) };

    // Without the agent no node is changed, so the controller gets no right to evict pods.
    const rollout = agent ? [rolloutPermissions] : [];
    const permissions = [controllerPermissions, checkRunPermissions, readinessPermissions, ...rollout];
    new AccountWithRoles(this, "access", { name: CONTROLLER, namespace, permissions });

    new k8s.KubeDeployment(this, "deployment", {
      metadata,
      spec: { replicas: 2, selector, template: podTemplate(CONTROLLER, props, podSpec(props)) },
    });
    new k8s.KubePodDisruptionBudget(this, "budget", {
      metadata,
      // By default, replicas that cannot start could never be evicted.
      spec: { selector, maxUnavailable: k8s.IntOrString.fromNumber(1), unhealthyPodEvictionPolicy: "AlwaysAllow" },
    });
    new k8s.KubeService(this, "service", {
      metadata,
      spec: {
        // The Service is headless, because a scraper needs each replica and not one at random.
        clusterIp: "None",
        selector: selector.matchLabels,
        ports: [{ name: PORT_NAME, port: HEALTH_PORT, targetPort: k8s.IntOrString.fromString(PORT_NAME) }],
      },
    });
  }
}

function podSpec(props: WorkloadProps): k8s.PodSpec {
  return {
    nodeSelector: props.nodeSelector,
    priorityClassName: props.priorityClassName,
    // Where every node is unproven, the controller must still run to prove them.
    tolerations: [{ ...UNPROVEN_TAINT, operator: "Exists" }, ...(props.tolerations ?? [])],
    topologySpreadConstraints: [
      {
        topologyKey: "kubernetes.io/hostname",
        maxSkew: 1,
        // With a strict rule, a replica could have nowhere to go, and the disruption budget would then block a drain.
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: { matchLabels: selectorOf(CONTROLLER) },
      },
    ],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: RUNTIME_USER,
      runAsGroup: RUNTIME_USER,
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [
      container("controller", props, {
        env: props.agent ? [{ name: "NODE_AGENT", value: "true" }] : [],
        resources: resources("100m", "160Mi"),
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
      }),
    ],
  };
}
