import { App, Chart } from "cdk8s";
import { crdOf } from "../../api/crd.ts";
import { KINDS } from "../../api/kinds.ts";
import { RUNTIME_PACKAGE } from "../../api/names.ts";
import type { KubeObject } from "../../objects/object.ts";
import { addRuntime, type RuntimeProps } from "./runtime.ts";

/** Returns the runtime as plain objects, in an order that they can be applied in. */
export function runtimeObjects(settings: RuntimeProps = {}): KubeObject[] {
  const chart = new Chart(new App(), RUNTIME_PACKAGE);
  addRuntime(chart, KINDS.map(crdOf), settings);
  return chart.toJson();
}
