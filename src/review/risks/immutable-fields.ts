// The fields of built-in kinds that the API server refuses to change. A test tries each field on a real server.

import { isDeepStrictEqual } from "node:util";
import { type Fields, isFields, type KubeObject, listAt, textAt, type Value, valueAt } from "../../objects/object.ts";

type Maybe = Value | undefined;

export interface ImmutableField {
  readonly path: string;
  /** The value that the API server stores if the field is left out. */
  readonly fallback?: Value;
  /** Converts a value to the form that the API server compares. */
  readonly normal?: (value: Maybe) => Maybe;
  /** Whether this change is refused. Without this test, every change is. */
  readonly when?: (old: Maybe, next: Maybe, before: KubeObject, after: KubeObject) => boolean;
}

const fixed = (...paths: string[]): ImmutableField[] => paths.map((path) => ({ path }));
const onceSet = (old: Maybe, next: Maybe): boolean => old !== undefined && next !== undefined;
/** A field that is left out keeps the value that the server assigned. Any explicit new value is taken as a change. */
const assigned = (_old: Maybe, next: Maybe): boolean => next !== undefined;
const sealed = (...paths: string[]): ImmutableField[] =>
  paths.map((path) => ({ path, when: (_old, _next, before) => before.immutable === true }));
const bothOfType = (test: (type: string | undefined) => boolean, ...services: KubeObject[]): boolean =>
  services.every((service) => test(textAt(service, "spec", "type")));

/** A Deployment may change its strategy, but `Recreate` allows no `rollingUpdate`, which the server fills in. */
export const SWITCH_TO_RECREATE: ImmutableField = {
  path: "spec.strategy.type",
  fallback: "RollingUpdate",
  when: (_old, next, before, after) => next === "Recreate" && keepsRollingDefaults(before, after),
};

export const IMMUTABLE_FIELDS: ReadonlyMap<string, readonly ImmutableField[]> = new Map<string, ImmutableField[]>([
  ["Deployment.apps", [...fixed("spec.selector"), SWITCH_TO_RECREATE]],
  ["DaemonSet.apps", fixed("spec.selector")],
  ["ReplicaSet.apps", fixed("spec.selector")],
  [
    "StatefulSet.apps",
    [
      ...fixed("spec.selector", "spec.serviceName"),
      { path: "spec.podManagementPolicy", fallback: "OrderedReady" },
      { path: "spec.volumeClaimTemplates", normal: (claims) => listAt(claims).map(normalClaim) },
    ],
  ],
  [
    "Job.batch",
    [
      ...fixed(
        "spec.template",
        "spec.podFailurePolicy",
        "spec.successPolicy",
        "spec.backoffLimitPerIndex",
        "spec.managedBy",
      ),
      { path: "spec.selector", when: onceSet },
      { path: "spec.completionMode", fallback: "NonIndexed" },
      {
        path: "spec.completions",
        fallback: 1,
        when: (_old, next, _before, after) =>
          textAt(after, "spec", "completionMode") !== "Indexed" || valueAt(after, "spec", "parallelism") !== next,
      },
    ],
  ],
  ["Pod", [{ path: "spec", normal: fixedPartOfPod }]],
  ["RoleBinding.rbac.authorization.k8s.io", [{ path: "roleRef", normal: normalRoleRef }]],
  ["ClusterRoleBinding.rbac.authorization.k8s.io", [{ path: "roleRef", normal: normalRoleRef }]],
  [
    "Service",
    [
      {
        path: "spec.clusterIP",
        when: (old, next, ...both) => assigned(old, next) && bothOfType((type) => type !== "ExternalName", ...both),
      },
      {
        path: "spec.loadBalancerClass",
        when: (_old, _next, ...both) => bothOfType((type) => type === "LoadBalancer", ...both),
      },
      { path: "spec.healthCheckNodePort", when: onceSet },
    ],
  ],
  ["Secret", [{ path: "type", fallback: "Opaque" }, ...sealed("data", "stringData", "immutable")]],
  ["ConfigMap", sealed("data", "binaryData", "immutable")],
  [
    "PersistentVolumeClaim",
    [
      ...fixed("spec.accessModes", "spec.selector", "spec.dataSource"),
      { path: "spec.storageClassName", when: (old, next) => old !== undefined || assigned(old, next) },
      { path: "spec.volumeName", when: (old) => old !== undefined },
      { path: "spec.volumeMode", fallback: "Filesystem" },
      { path: "spec.resources.requests.storage", normal: bytesOf, when: (old, next) => Number(next) < Number(old) },
    ],
  ],
  [
    "PersistentVolume",
    [
      ...fixed("spec.csi", "spec.nfs", "spec.hostPath", "spec.local"),
      { path: "spec.volumeMode", fallback: "Filesystem" },
      { path: "spec.nodeAffinity", when: (old) => old !== undefined },
    ],
  ],
  [
    "StorageClass.storage.k8s.io",
    [
      ...fixed("provisioner", "parameters"),
      { path: "reclaimPolicy", fallback: "Delete" },
      { path: "volumeBindingMode", fallback: "Immediate" },
    ],
  ],
  [
    "CSIDriver.storage.k8s.io",
    [
      { path: "spec.attachRequired", fallback: true },
      { path: "spec.volumeLifecycleModes", fallback: ["Persistent"] },
    ],
  ],
  [
    "PriorityClass.scheduling.k8s.io",
    [...fixed("value"), { path: "preemptionPolicy", fallback: "PreemptLowerPriority" }],
  ],
  ["IngressClass.networking.k8s.io", fixed("spec.controller")],
  ["RuntimeClass.node.k8s.io", fixed("handler")],
  ["ResourceQuota", [{ path: "spec.scopes", normal: (scopes) => listAt(scopes).toSorted() }]],
  ["EndpointSlice.discovery.k8s.io", fixed("addressType")],
  ["CustomResourceDefinition.apiextensions.k8s.io", fixed("spec.scope", "spec.names.kind")],
]);

export function isRefused(field: ImmutableField, before: KubeObject, after: KubeObject): boolean {
  const { path, fallback, normal = (value) => value, when = () => true } = field;
  const [old, next] = [before, after].map((object) => compact(normal(valueAt(object, ...path.split(".")))) ?? fallback);
  return !isDeepStrictEqual(old, next) && when(old, next, before, after);
}

/**
 * Removes empty values, because Go reads a null, an empty string, list or map and a missing field alike. An empty
 * string inside a map or list stays, because it counts in a map such as `labels`.
 */
function compact(value: Maybe, top = true): Maybe {
  if (value === null || (top && value === "")) return undefined;
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => compact(item, false) ?? null) : undefined;
  const entries = Object.entries(value).flatMap(([key, each]) => {
    const kept = compact(each, false);
    return kept === undefined ? [] : [[key, kept] as const];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/**
 * Whether the server's defaults in `rollingUpdate` survive the change. Server-side apply removes the whole map if the
 * applier stops naming it, and otherwise only the applier's own fields.
 */
function keepsRollingDefaults(before: KubeObject, after: KubeObject): boolean {
  const [old, next] = [before, after].map(({ spec }) => valueAt(spec, "strategy", "rollingUpdate"));
  if (next === undefined) return old === undefined;
  return ["maxSurge", "maxUnavailable"].some((field) => valueAt(old, field) === undefined);
}

function normalRoleRef(reference: Maybe): Value {
  return [textAt(reference, "kind") ?? "", textAt(reference, "name") ?? ""];
}

function normalClaim(claim: Value): Fields {
  const spec = valueAt(claim, "spec");
  const storage = bytesOf(valueAt(spec, "resources", "requests", "storage"));
  return {
    metadata: valueAt(claim, "metadata"),
    spec: { volumeMode: "Filesystem", ...(isFields(spec) && spec), resources: storage },
  };
}

function fixedPartOfPod(spec: Maybe): Maybe {
  if (!isFields(spec)) return spec;
  const imageless = (list: string): Value[] =>
    listAt(spec, list)
      .filter(isFields)
      .map((each) => ({ ...each, image: undefined }));
  const mutable = { tolerations: undefined, activeDeadlineSeconds: undefined, schedulingGates: undefined };
  return { ...spec, ...mutable, containers: imageless("containers"), initContainers: imageless("initContainers") };
}

/** Converts a quantity to bytes, so that `1Gi` equals `1024Mi`. */
function bytesOf(quantity: Maybe): Maybe {
  const [, number, prefix = "", binary] = /^([\d.]+(?:e\d+)?)(?:([kKMGTPE])(i)?)?$/.exec(String(quantity)) ?? [];
  if (number === undefined) return quantity;
  return Number(number) * (binary ? 1024 : 1000) ** (prefix === "" ? 0 : "KMGTPE".indexOf(prefix.toUpperCase()) + 1);
}
