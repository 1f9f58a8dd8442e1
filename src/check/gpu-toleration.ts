import { CONTROLLER, GROUP, UNPROVEN_TAINT } from "../api/names.ts";
import {
  type FieldPath,
  groupKindOf,
  isFields,
  type KubeObject,
  listAt,
  textAt,
  type Value,
  valueAt,
} from "../objects/object.ts";
import { containersOf, podSpecOf } from "../objects/pods.ts";
import type { ClusterTree } from "./cluster-tree.ts";
import type { Finding } from "./finding.ts";

const { key: TAINT, effect: EFFECT } = UNPROVEN_TAINT;

/** The kinds from which an operator makes DaemonSets, each with the field that sets their tolerations. */
const OPERANDS = new Map<string, FieldPath>([
  ["ClusterPolicy.nvidia.com", ["spec", "daemonsets", "tolerations"]],
  ["NVIDIADriver.nvidia.com", ["spec", "tolerations"]],
  ["NicClusterPolicy.mellanox.com", ["spec", "tolerations"]],
]);

/** Labels and resources that only GPU nodes have. 10de is NVIDIA's PCI vendor id. */
const GPU_NAME = /^nvidia\.com\/|\/pci-(\w+_)?10de\b|[-/]accelerator$/;
const GPU_IMAGE = /(^|\/)(nvidia[^/]*|dcgm[^/]*|gpu-feature-discovery|node-feature-discovery)([/:@]|$)/;

/** Finds GPU DaemonSets that do not tolerate the readiness taint. A node cannot pass without its driver and plugin. */
export function gpuToleration(tree: ClusterTree): Finding[] {
  const objects = tree.entries.map(({ object }) => object);
  if (!objects.some(setsTaint)) return [];
  return objects.flatMap((object) => {
    const operands = OPERANDS.get(groupKindOf(object));
    const path = operands ?? (isGpuDaemonSet(object) && ["spec", "template", "spec", "tolerations"]);
    if (!path || listAt(object, ...path).some(toleratesTaint)) return [];
    const message = `${operands ? "its DaemonSets do" : "it serves GPU nodes and does"} not tolerate ${TAINT}, so a node that needs ${operands ? "them" : "it"} can never pass`;
    const fix = `Add { key: ${TAINT}, operator: Exists, effect: ${EFFECT} } to ${path.join(".")}, with a value or a patch.`;
    return [tree.finding(object, { rule: "gpu-toleration", severity: "warning", message, fix }, path)];
  });
}

function setsTaint(object: KubeObject): boolean {
  const kind = groupKindOf(object);
  return kind === `GpuReadinessPolicy.${GROUP}` || (kind === "Deployment.apps" && object.metadata.name === CONTROLLER);
}

/** Matches a toleration as the scheduler does. The taint has no value. */
function toleratesTaint(toleration: Value): boolean {
  const [key, operator, value, effect] = ["key", "operator", "value", "effect"].map((name) => textAt(toleration, name));
  if (effect && effect !== EFFECT) return false;
  return operator === "Exists" ? !key || key === TAINT : key === TAINT && !value;
}

/** Whether a DaemonSet serves GPUs. Tolerating the GPU taint proves nothing, because log shippers do that too. */
function isGpuDaemonSet(object: KubeObject): boolean {
  if (groupKindOf(object) !== "DaemonSet.apps") return false;
  const pod = podSpecOf(object);
  const containers = containersOf(object);
  const required = valueAt(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution");
  const names = [
    ...keysOf(pod?.nodeSelector),
    ...listAt(required, "nodeSelectorTerms")
      .flatMap((term) => listAt(term, "matchExpressions"))
      .filter((each) => ["In", "Exists", "Gt"].includes(textAt(each, "operator") ?? ""))
      .map((each) => textAt(each, "key") ?? ""),
    ...containers.flatMap(({ resources }) => keysOf(valueAt(resources, "limits"))),
  ];
  return (
    names.some((name) => GPU_NAME.test(name)) ||
    containers.some((container) => GPU_IMAGE.test(textAt(container, "image") ?? "")) ||
    (textAt(pod, "runtimeClassName") ?? "").startsWith("nvidia")
  );
}

function keysOf(value: Value | undefined): string[] {
  return isFields(value) ? Object.keys(value) : [];
}
