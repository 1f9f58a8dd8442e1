// Charts write placeholders into fields that the cluster fills in or drops. Helm writes them once, but an engine would
// write them back at every sync, or report a difference for ever.

import { isCrd } from "../objects/crds.ts";
import {
  annotationOf,
  type FieldPath,
  groupKindOf,
  isFields,
  type KubeObject,
  listAt,
  textAt,
  type Value,
  valueAt,
} from "../objects/object.ts";

const INJECTORS = [
  "cert-manager.io/inject-ca-from",
  "cert-manager.io/inject-ca-from-secret",
  "cert-manager.io/inject-apiserver-ca",
  "service.beta.openshift.io/inject-cabundle",
];

export function withoutPlaceholders(object: KubeObject): KubeObject {
  return placeholdersOf(object).reduce<Value>(without, object) as KubeObject;
}

function placeholdersOf(object: KubeObject): FieldPath[] {
  const isInjected = INJECTORS.some((key) => annotationOf(object, key) !== undefined);
  const isBlank = (path: FieldPath): boolean =>
    Buffer.from(textAt(object, ...path) ?? "", "base64")
      .toString()
      .trim() === "";
  const paths = caBundlesOf(object).filter((path) => isInjected || isBlank(path));
  if (isCrd(object) && valueAt(object, "spec", "preserveUnknownFields") === false)
    paths.push(["spec", "preserveUnknownFields"]);
  if (groupKindOf(object) === "ClusterRole.rbac.authorization.k8s.io" && object.aggregationRule) paths.push(["rules"]);
  paths.push(...assignedFieldsOf(object).filter((path) => valueAt(object, ...path) === null));
  return paths.filter((path) => valueAt(object, ...path) !== undefined);
}

/** Lists the fields that the cluster assigns. Argo CD would read a null there as a request to remove the value. */
function assignedFieldsOf(object: KubeObject): FieldPath[] {
  const inSpec = (...keys: string[]): FieldPath[] => keys.map((key) => ["spec", key]);
  if (groupKindOf(object) === "PersistentVolumeClaim") return inSpec("storageClassName", "volumeName");
  if (groupKindOf(object) !== "Service") return [];
  const ports = listAt(object, "spec", "ports").map((_, index) => ["spec", "ports", index, "nodePort"]);
  return [...ports, ...inSpec("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort")];
}

function caBundlesOf(object: KubeObject): FieldPath[] {
  if (isCrd(object)) return [["spec", "conversion", "webhook", "clientConfig", "caBundle"]];
  if (groupKindOf(object) === "APIService.apiregistration.k8s.io") return [["spec", "caBundle"]];
  if (!groupKindOf(object).endsWith("WebhookConfiguration.admissionregistration.k8s.io")) return [];
  return listAt(object, "webhooks").map((_, index) => ["webhooks", index, "clientConfig", "caBundle"]);
}

function without(value: Value, [step, ...rest]: FieldPath): Value {
  if (Array.isArray(value)) return value.map((item, index) => (index === step ? without(item, rest) : item));
  if (!isFields(value) || step === undefined) return value;
  const { [step]: inner = null, ...others } = value;
  return rest.length === 0 ? others : { ...value, [step]: without(inner, rest) };
}
