import type {
  CoreV1Event,
  V1ConfigMap,
  V1Job,
  V1Lease,
  V1Node,
  V1Pod,
  V1Secret,
  V1Service,
} from "@kubernetes/client-node";
import type { Resource, Stored } from "../api/resource.ts";

/** A client-node type as it appears in JSON, where dates are strings. */
export type Json<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

type Builtin<T> = Omit<Json<T>, keyof Stored> & Stored;

export type ConfigMap = Builtin<V1ConfigMap>;
export type Job = Builtin<V1Job>;
export type Lease = Builtin<V1Lease>;
export type Node = Builtin<V1Node>;
export type Pod = Builtin<V1Pod>;
export type Secret = Builtin<V1Secret>;
export type Service = Builtin<V1Service>;

function namespaced<T extends Stored>(apiVersion: string, kind: string): Resource<T> {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
}

export const CONFIG_MAPS = namespaced<ConfigMap>("v1", "ConfigMap");
export const EVENTS = namespaced<Builtin<CoreV1Event>>("v1", "Event");
export const JOBS = namespaced<Job>("batch/v1", "Job");
export const LEASES = namespaced<Lease>("coordination.k8s.io/v1", "Lease");
export const NODES: Resource<Node> = { apiVersion: "v1", kind: "Node", plural: "nodes", namespaced: false };
export const PODS = namespaced<Pod>("v1", "Pod");
export const SECRETS = namespaced<Secret>("v1", "Secret");
export const SERVICES = namespaced<Service>("v1", "Service");

export const CORDON_TAINT = "node.kubernetes.io/unschedulable";

/** The field selector of a node's pods that have not ended. */
export function livePodsOn(node: string): string {
  return `spec.nodeName=${node},status.phase!=Succeeded,status.phase!=Failed`;
}

export function isNodeReady({ status }: Node): boolean {
  return status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

/** Identifies an object of a known kind. An object's `metadata` can be passed as a reference. */
export interface Reference {
  readonly name: string;
  readonly namespace?: string | undefined;
}

export function pathOf(resource: Resource, { name, namespace }: Partial<Reference>, subresource?: string): string {
  const steps = [
    ...(resource.namespaced && namespace ? ["namespaces", namespace] : []),
    resource.plural,
    name,
    subresource,
  ];
  const rest = steps.flatMap((step) => (step === undefined ? [] : encodeURIComponent(step)));
  return ["", resource.apiVersion.includes("/") ? "apis" : "api", resource.apiVersion, ...rest].join("/");
}
