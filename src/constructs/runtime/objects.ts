import { App, Chart } from "cdk8s";
import { RUNTIME_PACKAGE } from "../../api/names.ts";
import type { KubeObject } from "../../objects/object.ts";
import { Runtime, type RuntimeProps } from "./runtime.ts";

/** The runtime as plain objects, in an order that they can be applied in. */
export function runtimeObjects(settings: RuntimeProps = {}): KubeObject[] {
  const chart = new Chart(new App(), RUNTIME_PACKAGE);
  new Runtime(chart, "runtime", settings);
  return chart.toJson();
}
