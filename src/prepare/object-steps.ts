// The object steps, `dropObjects` and `moveNamespace`, act on Kubernetes objects rather than on files.
import { posix } from "node:path";
import { KubegraftError } from "../base/errors.ts";
import { abbreviate, nearest } from "../base/text.ts";
import type { Tree } from "../base/tree.ts";
import {
  describeObject,
  type FieldPath,
  groupKindOf,
  isFields,
  type KubeObject,
  listAt,
  setValueAt,
  textAt,
  type Value,
  valueAt,
} from "../objects/object.ts";
import type { PrepareStep, PrepareStepOf } from "../project/config/upstream.ts";

export type ObjectStep = PrepareStepOf<"dropObjects" | "moveNamespace">;

export interface FieldEdit {
  readonly path: FieldPath;
  readonly value: string;
}

export const KUSTOMIZATION_FILES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const CA_ANNOTATIONS = ["cert-manager.io/inject-ca-from", "cert-manager.io/inject-ca-from-secret"];

export function isObjectStep(step: PrepareStep): step is ObjectStep {
  return "dropObjects" in step || "moveNamespace" in step;
}

/** Whether a package's objects exist only after helm or kustomize has run. */
export function needsRendering(tree: Tree, renderPath = ""): boolean {
  return ["Chart.yaml", ...KUSTOMIZATION_FILES].some((name) => tree.has(posix.join(renderPath, name)));
}

/** Returns the steps to run at render time. Plain manifests have none, as `prepareTree` has edited their text. */
export function objectSteps(tree: Tree, steps: readonly PrepareStep[], renderPath = ""): ObjectStep[] {
  return needsRendering(tree, renderPath) ? steps.filter(isObjectStep) : [];
}

/** Applies a step to rendered objects. Untouched objects keep their order and reference. Throws if nothing matches. */
export function applyObjectStep(objects: KubeObject[], step: ObjectStep): KubeObject[] {
  const result =
    "dropObjects" in step
      ? objects.filter((object) => !dropsObject(step, object))
      : objects.map((object) => withEdits(object, namespaceEdits(object, step)));
  if (objects.every((object, index) => object === result[index])) throw matchedNoObject(step, objects);
  return result;
}

/** Whether the step matches the object. Its `kind` may include the group, as in `Certificate.cert-manager.io`. */
export function dropsObject(step: PrepareStepOf<"dropObjects">, object: KubeObject): boolean {
  const { kind, name, namespace } = step.dropObjects;
  return (
    (kind === undefined || kind === object.kind || kind === groupKindOf(object)) &&
    (name === undefined || name === object.metadata.name) &&
    (namespace === undefined || namespace === object.metadata.namespace)
  );
}

/** Lists the edits that move an object to another namespace. Rendered objects and manifest text both use it. */
export function namespaceEdits(object: KubeObject, step: PrepareStepOf<"moveNamespace">): FieldEdit[] {
  const { from, to } = step.moveNamespace;
  const edits: FieldEdit[] = [];
  // A namespace is a DNS label, so it is safe in a pattern.
  const rewrite = (before: string, after: string, ...path: FieldPath): void => {
    const old = textAt(object, ...path);
    const value = old?.replace(new RegExp(`(?<=${before})${from}(?=${after})`), to);
    if (value !== undefined && value !== old) edits.push({ path, value });
  };
  const rename = (...path: FieldPath): void => rewrite("^", "$", ...path);
  const indexes = (...path: FieldPath): Iterable<number> => listAt(object, ...path).keys();

  rename("metadata", "namespace");
  for (const key of CA_ANNOTATIONS) rewrite("^", "/", "metadata", "annotations", key);

  switch (groupKindOf(object)) {
    case "Namespace":
      rename("metadata", "name");
      rename("metadata", "labels", "kubernetes.io/metadata.name");
      break;
    case "RoleBinding.rbac.authorization.k8s.io":
    case "ClusterRoleBinding.rbac.authorization.k8s.io":
      for (const index of indexes("subjects")) {
        rename("subjects", index, "namespace");
        rewrite("^system:serviceaccounts?:", ":|$", "subjects", index, "name");
      }
      break;
    case "MutatingWebhookConfiguration.admissionregistration.k8s.io":
    case "ValidatingWebhookConfiguration.admissionregistration.k8s.io":
      for (const index of indexes("webhooks")) rename("webhooks", index, "clientConfig", "service", "namespace");
      break;
    case "CustomResourceDefinition.apiextensions.k8s.io":
      rename("spec", "conversion", "webhook", "clientConfig", "service", "namespace");
      break;
    case "APIService.apiregistration.k8s.io":
      rename("spec", "service", "namespace");
      break;
    case "Certificate.cert-manager.io": {
      const names = [...indexes("spec", "dnsNames")].map((index): FieldPath => ["dnsNames", index]);
      for (const path of [["commonName"], ...names]) rewrite("\\.", "\\.svc(\\.|$)", "spec", ...path);
      break;
    }
  }
  return edits;
}

/** Returns the value with the edits applied. Only the maps and lists on the path to an edit are copied. */
export function withEdits<T extends Value>(value: T, edits: readonly FieldEdit[]): T {
  // Each map or list on the way is copied once, however many edits lie below it.
  const copies = new Set<Value | undefined>();
  const set = (current: Value | undefined, [key, ...rest]: FieldPath, text: string): Value => {
    const isList = Array.isArray(current) && typeof key === "number";
    if (key === undefined || !(isList || isFields(current))) return text;
    const copy = copies.has(current) ? current : Array.isArray(current) ? [...current] : { ...current };
    copies.add(copy);
    setValueAt(copy, [key], set(valueAt(copy, key), rest, text));
    return copy;
  };
  return edits.reduce((current, edit) => set(current, edit.path, edit.value) as T, value);
}

export function matchedNoObject(step: ObjectStep, objects: readonly KubeObject[]): KubegraftError {
  if ("dropObjects" in step) {
    const { kind, name, namespace } = step.dropObjects;
    const wanted = [kind, [namespace, name].filter(Boolean).join("/")].filter(Boolean).join(" ");
    const near = nearest(wanted, objects.map(describeObject));
    return new KubegraftError("step-unmatched", `dropObjects matches no object: ${wanted}`, {
      hint: near.length > 0 ? `The nearest are ${near.join(", ")}.` : "The package has no objects.",
    });
  }
  const { from, to } = step.moveNamespace;
  const used = [...new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []))].sort();
  return new KubegraftError("step-unmatched", `moveNamespace finds nothing to move from ${from} to ${to}`, {
    hint:
      used.length > 0
        ? `The objects are in ${abbreviate(used)}.`
        : "No object names a namespace. Set the package's `namespace` instead.",
  });
}
