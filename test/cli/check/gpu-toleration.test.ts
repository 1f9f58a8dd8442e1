import { expect, it } from "vitest";
import { app, findings } from "../../support/checking.ts";
import { deployment } from "../../support/manifests.ts";

const TAINT = "kubegraft.dev/gpu-unproven";
const ON_GPUS = { nodeSelector: { "nvidia.com/gpu.present": "true" } };

const daemonSet = (name: string, pod: object) => ({ ...deployment(name, pod), kind: "DaemonSet" });
const running = (image: string, more = {}) => ({ containers: [{ name: "main", image, ...more }] });
const requiring = (key: string, operator: string) => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key, operator }] }],
      },
    },
  },
});
const nvidia = (kind: string, name: string, spec: object) => ({
  apiVersion: "nvidia.com/v1",
  kind,
  metadata: { name },
  spec,
});

const BLOCKED = [
  daemonSet("by-label", ON_GPUS),
  daemonSet("by-affinity", requiring("feature.node.kubernetes.io/pci-0302_10de.present", "Exists")),
  daemonSet("by-resource", running("example.com/a", { resources: { limits: { "nvidia.com/gpu": 1 } } })),
  daemonSet("by-image", running("example.com/nvidia/k8s-device-plugin:v1")),
  daemonSet("by-runtime", { runtimeClassName: "nvidia" }),
  daemonSet("discovery", running("example.com/nfd/node-feature-discovery:v1")),
  daemonSet("other-effect", { ...ON_GPUS, tolerations: [{ key: TAINT, operator: "Exists", effect: "NoExecute" }] }),
  daemonSet("other-value", { ...ON_GPUS, tolerations: [{ key: TAINT, value: "true" }] }),
  daemonSet("other-key", { ...ON_GPUS, tolerations: [{ key: "nvidia.com/gpu", operator: "Exists" }] }),
  nvidia("ClusterPolicy", "operands", { daemonsets: {} }),
  nvidia("NVIDIADriver", "driver", {}),
];
const FINE = [
  daemonSet("tolerates-all", { ...ON_GPUS, tolerations: [{ operator: "Exists" }] }),
  daemonSet("tolerates-it", { ...ON_GPUS, tolerations: [{ key: TAINT, effect: "NoSchedule" }] }),
  daemonSet("avoids-gpus", requiring("nvidia.com/gpu.present", "DoesNotExist")),
  daemonSet("logs", { tolerations: [{ key: "nvidia.com/gpu", operator: "Exists" }] }),
  deployment("training", ON_GPUS),
  nvidia("ClusterPolicy", "patched", { daemonsets: { tolerations: [{ key: TAINT, operator: "Exists" }] } }),
];

it("warns of what a GPU node needs and the taint keeps off it, where the runtime runs", async () => {
  const clusters = { cpu: {}, gpu: { runtime: { agent: true } } };
  const found = await findings(await app([...BLOCKED, ...FINE], { clusters }), "gpu-toleration");
  expect(found.map(({ object }) => object.split("/").at(-1)).sort()).toEqual(
    BLOCKED.map(({ metadata }) => metadata.name).sort(),
  );
  expect(new Set(found.map(({ severity, clusters }) => `${severity} ${clusters}`))).toEqual(new Set(["warning gpu"]));
  expect(found.find(({ object }) => object.endsWith("/operands")).fix).toContain("spec.daemonsets.tolerations");
});

it("warns where there is only a policy, and can be waived", async () => {
  const policy = {
    apiVersion: "kubegraft.dev/v1alpha1",
    kind: "GpuReadinessPolicy",
    metadata: { name: "all" },
    spec: {},
  };
  const waivers = [{ rule: "gpu-toleration", object: "DaemonSet/by-affinity", reason: "It must wait for the pass." }];
  const found = await findings(await app([policy, ...BLOCKED.slice(0, 2)], { waivers }), "gpu-toleration");
  expect(found.map(({ object }) => object)).toEqual(["DaemonSet/app/by-label"]);
});
