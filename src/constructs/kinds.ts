// The package's index would ask users for the types of `ws` as well.
import type * as k8s from "@kubernetes/client-node/dist/gen/models/all.js";

/** Any object, as it is written in YAML. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: k8s.V1ObjectMeta & { name: string };
  // biome-ignore lint/suspicious/noExplicitAny: a custom resource can hold anything, and its editor knows what
  [field: string]: any;
}

/** What every real object of the kind has, so that edits need no `!`. */
type Whole<T extends { metadata?: unknown; spec?: unknown }> = T &
  Pick<Manifest, "metadata"> & { spec: NonNullable<T["spec"]> };
type Workload<T extends { spec?: { template: k8s.V1PodTemplateSpec } }> = Whole<T> & {
  spec: { template: { metadata: k8s.V1ObjectMeta; spec: k8s.V1PodSpec } };
};
type Plain<T> = T & Pick<Manifest, "metadata">;

/** Kinds whose client types rename fields, as NetworkPolicy's does with `from`, are left to `Manifest`. */
interface Kinds {
  ClusterRole: Plain<k8s.V1ClusterRole>;
  ClusterRoleBinding: Plain<k8s.V1ClusterRoleBinding>;
  ConfigMap: Plain<k8s.V1ConfigMap>;
  CronJob: Whole<k8s.V1CronJob>;
  DaemonSet: Workload<k8s.V1DaemonSet>;
  Deployment: Workload<k8s.V1Deployment>;
  HorizontalPodAutoscaler: Whole<k8s.V2HorizontalPodAutoscaler>;
  Ingress: Whole<k8s.V1Ingress>;
  Job: Workload<k8s.V1Job>;
  MutatingWebhookConfiguration: Plain<k8s.V1MutatingWebhookConfiguration>;
  Namespace: Plain<k8s.V1Namespace>;
  PersistentVolumeClaim: Whole<k8s.V1PersistentVolumeClaim>;
  Pod: Whole<k8s.V1Pod>;
  PodDisruptionBudget: Whole<k8s.V1PodDisruptionBudget>;
  Role: Plain<k8s.V1Role>;
  RoleBinding: Plain<k8s.V1RoleBinding>;
  Secret: Plain<k8s.V1Secret>;
  Service: Whole<k8s.V1Service>;
  ServiceAccount: Plain<k8s.V1ServiceAccount>;
  StatefulSet: Workload<k8s.V1StatefulSet>;
  ValidatingWebhookConfiguration: Plain<k8s.V1ValidatingWebhookConfiguration>;
}

/** A kind's name. Add the group where two share it: `Certificate.cert-manager.io`. */
export type Kind = keyof Kinds | (string & {});
export type ObjectOf<K extends Kind> = K extends keyof Kinds ? Kinds[K] : Manifest;
export type Container = k8s.V1Container;
