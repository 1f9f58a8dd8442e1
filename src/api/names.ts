// Names that users' manifests and stored objects depend on. They are for good.

export const GROUP = "kubegraft.dev";

/** The package that the runtime renders as, and its default namespace. */
export const RUNTIME_PACKAGE = "kubegraft";
export const RUNTIME_NAMESPACE = "kubegraft-system";

/** Each names a workload and its ServiceAccount. */
export const CONTROLLER = "kubegraft-controller";
export const AGENT = "kubegraft-agent";

/** Where a process serves `/healthz`, `/readyz` and `/metrics`. */
export const HEALTH_PORT = 8081;

/** On all that the controller creates, so that its watches need see nothing else. */
export const MANAGED_BY = { "app.kubernetes.io/managed-by": CONTROLLER } as const;

export const GPU_RESOURCE = "nvidia.com/gpu";
export const UNPROVEN_TAINT = { key: `${GROUP}/gpu-unproven`, effect: "NoSchedule" } as const;

/** Its pods never preempt others, and give way to ordinary ones. */
export const CHECK_PRIORITY_CLASS = "kubegraft-checks";
