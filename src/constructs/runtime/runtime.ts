import { ApiObject } from "cdk8s";
import { k8s } from "cdk8s-plus-28";
import { Construct } from "constructs";
import { CHECK_PRIORITY_CLASS, RUNTIME_NAMESPACE } from "../../api/names.ts";
import type { KubeObject } from "../../objects/object.ts";
import { RUNTIME_NAMESPACE_LABELS, type RuntimeSettings } from "../../project/runtime-settings.ts";
import { loadSchemas } from "../load-schemas.ts";
import { AgentWorkload } from "./agent.ts";
import { ControllerWorkload } from "./controller.ts";
import { Monitoring } from "./monitoring.ts";

export interface RuntimeProps extends RuntimeSettings {
  /**
   * Whether to make the namespace, with the Pod Security label that the check Jobs need.
   * @default true
   */
  readonly createNamespace?: boolean;
}

/** kubegraft's CRDs, its controller and, when asked for, its node agent. A cluster can have only one Runtime. */
export class Runtime extends Construct {
  constructor(scope: Construct, id: string, props: RuntimeProps = {}) {
    super(scope, id);
    addRuntime(this, loadSchemas().definitions(), props);
  }
}

export function addRuntime(scope: Construct, crds: readonly KubeObject[], props: RuntimeProps): void {
  const { namespace = RUNTIME_NAMESPACE, createNamespace = true } = props;
  if (createNamespace)
    new k8s.KubeNamespace(scope, "namespace", { metadata: { name: namespace, labels: RUNTIME_NAMESPACE_LABELS } });
  for (const crd of crds) new ApiObject(scope, crd.metadata.name, crd);
  new k8s.KubePriorityClass(scope, "check-priority", {
    metadata: { name: CHECK_PRIORITY_CLASS },
    description: "GPU checks wait for an idle node, never preempt a pod, and give way to any ordinary one.",
    // This is below a pod with no class (0), and above the -10 under which autoscalers treat a pod as expendable.
    value: -1,
    preemptionPolicy: "Never",
  });
  new ControllerWorkload(scope, "controller", { ...props, namespace });
  if (props.agent) new AgentWorkload(scope, "agent", { ...props, namespace });
  if (props.monitoring) new Monitoring(scope, "monitoring", { ...props, namespace });
}
