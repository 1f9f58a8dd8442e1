// The schema of the `runtime` key of `kubegraft.yaml`.

import { z } from "zod";
import { parseImageReference } from "../../base/image-reference.ts";
import { label, labels, namespace, oneOrMany, packageName, switchable, text } from "./fields.ts";

const toleration = z
  .strictObject({
    key: text.optional().describe("The taint's key. Default: any."),
    operator: z.enum(["Exists", "Equal"]).optional().describe("Whether any value will do. Default: Equal."),
    value: z.string().optional().describe("The taint's value."),
    effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional().describe("Default: any."),
  })
  .refine(
    ({ key, operator, value }) => (operator === "Exists" ? !value : key !== undefined),
    "needs a `key`, or `operator: Exists` and no `value`",
  );

const agent = z.strictObject({
  nodeSelector: labels.optional().describe("The nodes that get an agent. Default: every Linux node."),
});

const monitoring = z.strictObject({
  labels: labels.optional().describe("For both objects, where a Prometheus selects them by label."),
});

/** The settings that a cluster may override. */
export const clusterRuntimeSchema = z.strictObject({
  image: text
    .refine(parseImageReference, "must be an image, such as registry.example.com/kubegraft:1")
    .optional()
    .describe("The image of the controller and the agent. `kubegraft image --push` sets it."),
  imagePullSecrets: oneOrMany(text).optional().describe("Secrets in the runtime's namespace."),
  namespace: namespace.optional().describe("Where the runtime and its checks run. Default: kubegraft-system."),
  namespaceLabels: labels.optional().describe("More labels for that namespace, when kubegraft creates it."),
  dependsOn: oneOrMany(packageName, 0).optional().describe("Packages that sync first."),
  priorityClassName: text.optional().describe("Default: none for the controller, system-node-critical for the agent."),
  nodeSelector: labels.optional().describe("Where the controller runs. Default: any Linux node."),
  tolerations: z.array(toleration).optional().describe("For the controller, which always tolerates its own taint."),
  agent: switchable(agent)
    .optional()
    .describe("Runs the node agent. Whoever can write a NodeConfig is then root on its nodes. Default: false."),
  monitoring: switchable(monitoring)
    .optional()
    .describe("Adds a PodMonitor and a PrometheusRule, for the Prometheus operator. Default: false."),
});

export const runtimeSchema = z.strictObject({
  ...clusterRuntimeSchema.shape,
  baseImage: text
    .optional()
    .describe("What `kubegraft image` builds on: an image with Node, or an OCI layout's folder."),
  clusters: oneOrMany(label).optional().describe("The clusters that get the runtime. Default: all."),
});
