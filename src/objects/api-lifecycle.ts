import { UsageError } from "../base/errors.ts";

/** The Kubernetes versions in which a default cluster serves a kind. They are minor numbers: 22 means 1.22. */
export interface ApiLifecycle {
  readonly apiVersion: string;
  readonly kind: string;
  /** The first version that serves the kind, or `undefined` for 1.15 and earlier. */
  readonly introduced: number | undefined;
  /** The first version that no longer serves the kind. */
  readonly removed: number | undefined;
  /** The API version in which current clusters serve the kind. PodSecurityPolicy has none. */
  readonly replacement: string | undefined;
}

function added(apiVersion: string, kinds: string, introduced: number): ApiLifecycle[] {
  return kinds.split(" ").map((kind) => ({ apiVersion, kind, introduced, removed: undefined, replacement: undefined }));
}

/** The replacement is `v1` of the same group, unless one is named. */
function retired(
  apiVersion: string,
  kinds: string,
  removed: number,
  details: Partial<Pick<ApiLifecycle, "introduced" | "replacement">> = {},
): ApiLifecycle[] {
  const replacement = apiVersion.replace(/\/.*/, "/v1");
  return kinds
    .split(" ")
    .map((kind) => ({ apiVersion, kind, introduced: undefined, removed, replacement, ...details }));
}

const WEBHOOKS = "MutatingWebhookConfiguration ValidatingWebhookConfiguration";
const FLOW_CONTROL = "FlowSchema PriorityLevelConfiguration";
const ACCESS_REVIEWS = "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview";

/**
 * Every change to the APIs of a default cluster from 1.16 to 1.36. The removals follow
 * https://kubernetes.io/docs/reference/using-api/deprecation-guide/.
 */
export const API_LIFECYCLES: readonly ApiLifecycle[] = [
  added("admissionregistration.k8s.io/v1", WEBHOOKS, 16),
  added("apiextensions.k8s.io/v1", "CustomResourceDefinition", 16),
  added("storage.k8s.io/v1", "CSINode", 17),
  added("storage.k8s.io/v1", "CSIDriver", 18),
  added("certificates.k8s.io/v1", "CertificateSigningRequest", 19),
  added("events.k8s.io/v1", "Event", 19),
  added("networking.k8s.io/v1", "Ingress IngressClass", 19),
  added("node.k8s.io/v1", "RuntimeClass", 20),
  added("batch/v1", "CronJob", 21),
  added("discovery.k8s.io/v1", "EndpointSlice", 21),
  added("policy/v1", "PodDisruptionBudget", 21),
  added("autoscaling/v2", "HorizontalPodAutoscaler", 23),
  added("storage.k8s.io/v1", "CSIStorageCapacity", 24),
  added("authentication.k8s.io/v1", "SelfSubjectReview", 28),
  added("flowcontrol.apiserver.k8s.io/v1", FLOW_CONTROL, 29),
  added("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding", 30),
  added("networking.k8s.io/v1", "IPAddress ServiceCIDR", 33),
  added("resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", 34),
  added("storage.k8s.io/v1", "VolumeAttributesClass", 34),
  added("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding", 36),

  retired("apps/v1beta1", "ControllerRevision Deployment StatefulSet", 16),
  retired("apps/v1beta2", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", 16),
  retired("extensions/v1beta1", "DaemonSet Deployment ReplicaSet", 16, { replacement: "apps/v1" }),
  retired("extensions/v1beta1", "NetworkPolicy", 16, { replacement: "networking.k8s.io/v1" }),
  retired("extensions/v1beta1", "PodSecurityPolicy", 16, { replacement: undefined }),
  retired("admissionregistration.k8s.io/v1beta1", WEBHOOKS, 22),
  retired("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", 22),
  retired("apiregistration.k8s.io/v1beta1", "APIService", 22),
  retired("authentication.k8s.io/v1beta1", "TokenReview", 22),
  retired("authorization.k8s.io/v1beta1", ACCESS_REVIEWS, 22),
  retired("certificates.k8s.io/v1beta1", "CertificateSigningRequest", 22),
  retired("coordination.k8s.io/v1beta1", "Lease", 22),
  retired("extensions/v1beta1", "Ingress", 22, { replacement: "networking.k8s.io/v1" }),
  retired("networking.k8s.io/v1beta1", "Ingress", 22),
  retired("networking.k8s.io/v1beta1", "IngressClass", 22, { introduced: 18 }),
  retired("rbac.authorization.k8s.io/v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding", 22),
  retired("scheduling.k8s.io/v1beta1", "PriorityClass", 22),
  retired("storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", 22),
  retired("autoscaling/v2beta1", "HorizontalPodAutoscaler", 25, { replacement: "autoscaling/v2" }),
  retired("batch/v1beta1", "CronJob", 25),
  retired("discovery.k8s.io/v1beta1", "EndpointSlice", 25, { introduced: 17 }),
  retired("events.k8s.io/v1beta1", "Event", 25),
  retired("node.k8s.io/v1beta1", "RuntimeClass", 25),
  retired("policy/v1beta1", "PodDisruptionBudget", 25),
  retired("policy/v1beta1", "PodSecurityPolicy", 25, { replacement: undefined }),
  retired("autoscaling/v2beta2", "HorizontalPodAutoscaler", 26, { replacement: "autoscaling/v2" }),
  retired("flowcontrol.apiserver.k8s.io/v1beta1", FLOW_CONTROL, 26, { introduced: 20 }),
  retired("storage.k8s.io/v1beta1", "CSIStorageCapacity", 27, { introduced: 21 }),
  retired("flowcontrol.apiserver.k8s.io/v1beta2", FLOW_CONTROL, 29, { introduced: 23 }),
  retired("flowcontrol.apiserver.k8s.io/v1beta3", FLOW_CONTROL, 32, { introduced: 26 }),
].flat();

/** Returns `undefined` for a kind that was neither added nor removed since 1.16, or that is not built in. */
export function lifecycleOf(apiVersion: string, kind: string): ApiLifecycle | undefined {
  return API_LIFECYCLES.find((api) => api.apiVersion === apiVersion && api.kind === kind);
}

export function isServedIn(api: ApiLifecycle, minor: number): boolean {
  return minor >= (api.introduced ?? 0) && minor < (api.removed ?? Infinity);
}

/** Returns the minor number of a Kubernetes version: 30 for both `1.30` and `v1.30.2`. */
export function minorOf(kubernetes: string): number {
  const minor = /^v?1\.(\d+)(\.\d+([-+].+)?)?$/.exec(kubernetes)?.[1];
  if (minor !== undefined) return Number(minor);
  throw new UsageError("bad-kubernetes-version", `"${kubernetes}" is not a Kubernetes version`, {
    hint: 'Write it like "1.34".',
  });
}
