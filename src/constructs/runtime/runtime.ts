import { ApiObject } from "cdk8s";
import { k8s } from "cdk8s-plus-28";
import { Construct } from "constructs";
import { crdOf } from "../../api/crd.ts";
import { KINDS } from "../../api/kinds.ts";
import { RUNTIME_NAMESPACE } from "../../api/names.ts";
import { RUNTIME_NAMESPACE_LABELS, type RuntimeSettings } from "../../project/runtime-settings.ts";
import { Agent } from "./agent.ts";
import { Controller } from "./controller.ts";

export interface RuntimeProps extends RuntimeSettings {
  /**
   * Whether to make the namespace, with the Pod Security label that the check Jobs need.
   * @default true
   */
  readonly createNamespace?: boolean;
}

/** kubegraft's CRDs, its controller and, when asked for, its node agent. A cluster can have one. */
export class Runtime extends Construct {
  constructor(scope: Construct, id: string, props: RuntimeProps = {}) {
    super(scope, id);
    const { namespace = RUNTIME_NAMESPACE, createNamespace = true } = props;
    if (createNamespace)
      new k8s.KubeNamespace(this, "namespace", { metadata: { name: namespace, labels: RUNTIME_NAMESPACE_LABELS } });
    for (const kind of KINDS) new ApiObject(this, kind.plural, crdOf(kind));
    new k8s.KubePriorityClass(this, "check-priority", {
      metadata: { name: "kubegraft-checks" },
      description: "GPU checks wait for an idle node, and never preempt a pod.",
      value: 0,
      preemptionPolicy: "Never",
    });
    new Controller(this, "controller", { ...props, namespace });
    if (props.agent) new Agent(this, "agent", { ...props, namespace });
  }
}
