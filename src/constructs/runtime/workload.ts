// What the controller's pods and the agent's have in common.

import { k8s } from "cdk8s-plus-28";
import { HEALTH_PORT, RUNTIME_PACKAGE } from "../../api/names.ts";
import { STARTUP_TIMING } from "../../objects/probes.ts";
import { PLACEHOLDER_IMAGE, type RuntimeSettings } from "../../project/runtime-settings.ts";

export type WorkloadProps = RuntimeSettings & { readonly namespace: string };

export const PORT_NAME = "metrics";

/** A workload's selector is immutable, so these labels must never change. */
export function selectorOf(name: string): Record<string, string> {
  return { "app.kubernetes.io/name": name };
}

export function labelsOf(name: string): Record<string, string> {
  return { ...selectorOf(name), "app.kubernetes.io/part-of": RUNTIME_PACKAGE };
}

export function podTemplate(name: string, props: WorkloadProps, spec: k8s.PodSpec): k8s.PodTemplateSpec {
  return {
    metadata: {
      labels: labelsOf(name),
      annotations: { "prometheus.io/scrape": "true", "prometheus.io/port": String(HEALTH_PORT) },
    },
    spec: {
      serviceAccountName: name,
      enableServiceLinks: false,
      imagePullSecrets: props.imagePullSecrets?.map((secret) => ({ name: secret })),
      ...spec,
      nodeSelector: { "kubernetes.io/os": "linux", ...spec.nodeSelector },
    },
  };
}

/** Returns the runtime's container. `process` is the argument that tells the image's entry point what to run. */
export function container(
  process: "controller" | "agent",
  { image = PLACEHOLDER_IMAGE }: WorkloadProps,
  { env = [], ...rest }: Partial<k8s.Container>,
): k8s.Container {
  const httpGet = (path: string): k8s.HttpGetAction => ({ path, port: k8s.IntOrString.fromString(PORT_NAME) });
  const downward = { POD_NAMESPACE: "metadata.namespace", POD_NAME: "metadata.name", NODE_NAME: "spec.nodeName" };
  return {
    name: process,
    image,
    args: [process],
    env: [
      ...Object.entries(downward).map(([name, fieldPath]) => ({ name, valueFrom: { fieldRef: { fieldPath } } })),
      ...env,
    ],
    ports: [{ name: PORT_NAME, containerPort: HEALTH_PORT }],
    startupProbe: { httpGet: httpGet("/healthz"), ...STARTUP_TIMING },
    livenessProbe: { httpGet: httpGet("/healthz"), periodSeconds: 20, timeoutSeconds: 10 },
    readinessProbe: { httpGet: httpGet("/readyz"), timeoutSeconds: 5 },
    terminationMessagePolicy: "FallbackToLogsOnError",
    ...rest,
  };
}

/** There is no CPU limit: throttling would delay the probes and the renewal of the Lease. */
export function resources(cpu: string, memory: string): k8s.ResourceRequirements {
  return {
    requests: { cpu: k8s.Quantity.fromString(cpu), memory: k8s.Quantity.fromString(memory) },
    limits: { memory: k8s.Quantity.fromString("512Mi") },
  };
}
