import { expect, test } from "vitest";
import { type Fields, isFields, type Value } from "../../../../src/objects/object.ts";
import { readDocuments } from "../../../../src/objects/read-yaml.ts";
import { writeYaml } from "../../../../src/objects/write-yaml.ts";
import { run } from "../../../../src/system/process.ts";
import { findTool } from "../../../../src/system/tools/find.ts";
import { tempFolder } from "../../../support/folders.ts";
import { objectsOf, onManager, onPod, onWeb, patched, SHOP } from "./fixtures.ts";

/** Converts a patch file for kustomize, which needs the patch as text, and a kind and name in a strategic merge. */
function kustomization(text: string): string {
  const entry = readDocuments(text, "p.yaml")[0]?.value as Fields & { patch: Value };
  const body = isFields(entry.patch)
    ? { apiVersion: "v1", kind: "Any", ...entry.patch, metadata: { name: "any", ...(entry.patch.metadata as Fields) } }
    : entry.patch;
  const patches = [{ ...entry, patch: writeYaml(body) }];
  return writeYaml({ resources: ["shop.yaml"], sortOptions: { order: "fifo" }, patches });
}

test.each([
  onWeb("{ spec: { replicas: null, paused: true }, metadata: { labels: { tier: back, new: a } } }"),
  onWeb("{ spec: { strategy: { $patch: replace, type: Recreate } } }"),
  onWeb("{ spec: { strategy: { $patch: delete } } }"),
  onWeb("{ metadata: { name: other, namespace: other, labels: { a: b } } }"),
  `${onWeb("{ metadata: { name: other } }")}\noptions: { allowNameChange: true }`,
  `${onWeb("{ kind: StatefulSet }")}\noptions: { allowKindChange: true }`,
  onManager("args: [--c], env: [{ name: URL, value: x }, { name: NEW, value: z }]"),
  onManager("env: [{ name: HOST, $patch: delete }], volumeMounts: [{ mountPath: /data, readOnly: true }]"),
  onManager("env: [{ $patch: replace }, { name: ONLY, value: a }]"),
  onPod("{ containers: [{ name: proxy, $patch: delete }, { name: new, image: a }], tolerations: [{ key: new }] }"),
  onPod("{ volumes: [{ name: data, emptyDir: null, hostPath: { path: /a } }] }"),
  "target: { kind: Service }\npatch: { spec: { ports: [{ port: 53, protocol: UDP, nodePort: 30053 }] } }",
  "target: { name: web }\npatch: { metadata: { annotations: { a: b } } }",
  'target: { labelSelector: "app in (web,dns),!tier" }\npatch: { $patch: delete }',
  "target: { kind: Se.*, namespace: sh.p }\npatch: { $patch: delete }",
  onWeb(`[{ op: add, path: /metadata/finalizers/-, value: c }, { op: add, path: /metadata/finalizers/0, value: z },
    { op: move, from: /metadata/finalizers/1, path: /metadata/finalizers/3 }, { op: remove, path: /spec/replicas },
    { op: copy, from: /metadata/labels, path: /metadata/annotations }, { op: add, path: /metadata/labels/a~1b, value: c },
    { op: test, path: /kind, value: Deployment }, { op: replace, path: /metadata/name, value: renamed }]`),
])("agrees with kustomize on %j", async (text) => {
  const folder = tempFolder({ "shop.yaml": SHOP, "kustomization.yaml": kustomization(text) });
  const result = await run((await findTool("kustomize", () => {})).path, ["build", folder], { timeoutSeconds: 60 });
  expect(result.stderr).toBe("");
  const { objects, warnings } = patched(text);
  expect(warnings).toEqual([]);
  const theirs = objectsOf(result.stdout.toString());
  expect(objects).toHaveLength(theirs.length);
  // kustomize moves patched items to the front of their list, which breaks $(VAR) references.
  expect(objects.map(withMapsSorted)).toEqual(theirs.map(withMapsSorted));
});

/** Sorts each list of maps. Lists of scalars, such as `args`, keep their order. */
function withMapsSorted(value) {
  return JSON.parse(JSON.stringify(value), (_, each) =>
    Array.isArray(each) && typeof each[0] === "object"
      ? each.toSorted((a, b) => (writeYaml(a) < writeYaml(b) ? -1 : 1))
      : each,
  );
}
