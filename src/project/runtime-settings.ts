// What the `runtime` setting and the `Runtime` construct have in common. This file loads neither zod nor cdk8s.

/** No image can be pulled from this address, so a forgotten setting cannot run a stranger's code. */
export const PLACEHOLDER_IMAGE = "registry.example.com/kubegraft/runtime:unset";

/** The user and group of the image and of the controller: `nonroot` in distroless images. */
export const RUNTIME_USER = 65532;

/** Check Jobs need IPC_LOCK, which the `baseline` level refuses, and the agent is privileged. */
export const RUNTIME_NAMESPACE_LABELS = { "pod-security.kubernetes.io/enforce": "privileged" } as const;

export interface Toleration {
  readonly key?: string;
  readonly operator?: "Exists" | "Equal";
  readonly value?: string;
  readonly effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
}

export interface AgentPlacement {
  /** @default - every Linux node */
  readonly nodeSelector?: Readonly<Record<string, string>>;
}

export interface MonitoringSettings {
  /** Labels for the PodMonitor and the PrometheusRule, for a Prometheus that selects them by label. */
  readonly labels?: Readonly<Record<string, string>>;
}

export interface RuntimeSettings {
  /** @default "kubegraft-system" */
  readonly namespace?: string;
  /**
   * The image reference that `kubegraft image --push` printed.
   * @default - a placeholder under example.com
   */
  readonly image?: string;
  /** Secrets in the runtime's namespace. */
  readonly imagePullSecrets?: readonly string[];
  /** @default - none for the controller, and `system-node-critical` for the agent */
  readonly priorityClassName?: string;
  /**
   * Where the controller runs.
   * @default - any Linux node
   */
  readonly nodeSelector?: Readonly<Record<string, string>>;
  /** Extra tolerations for the controller, which always tolerates the taint that it sets. */
  readonly tolerations?: readonly Toleration[];
  /**
   * Runs the node agent. Whoever can write a NodeConfig is then root on its nodes.
   * @default false
   */
  readonly agent?: boolean | AgentPlacement;
  /**
   * Adds a PodMonitor and alerts, which need the Prometheus operator.
   * @default false
   */
  readonly monitoring?: boolean | MonitoringSettings;
}
