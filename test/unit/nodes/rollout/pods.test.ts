import { expect, test } from "vitest";
import { CONTROLLER } from "../../../../src/api/names.ts";
import { mustLeave } from "../../../../src/nodes/rollout/pods.ts";

const [BEFORE, SINCE, AFTER] = ["01", "02", "03"].map((day) => `2026-01-${day}T00:00:00Z`);
const ownedBy = (kind) => ({ ownerReferences: [{ kind, controller: true }] });
const tolerant = { tolerations: [{ operator: "Exists" }] };

test.each([
  ["a pod with no owner", {}, {}, true],
  ["a Job's pod", ownedBy("Job"), {}, true],
  ["a DaemonSet's pod", ownedBy("DaemonSet"), {}, false],
  ["a static pod", { annotations: { "kubernetes.io/config.mirror": "x" } }, {}, false],
  ["the controller", { namespace: "ours" }, { serviceAccountName: CONTROLLER }, false],
  ["its namesake elsewhere", {}, { serviceAccountName: CONTROLLER }, true],
  ["a pod that tolerates cordons", {}, tolerant, true],
  ["its successor", { creationTimestamp: AFTER }, tolerant, false],
  ["a pod that slipped in before the cordon", { creationTimestamp: AFTER }, {}, true],
])("a drain evicts %s", (_, metadata, spec, expected) => {
  const pod = { metadata: { namespace: "default", creationTimestamp: BEFORE, ...metadata }, spec };
  expect(mustLeave(pod, SINCE, "ours")).toBe(expected);
});
