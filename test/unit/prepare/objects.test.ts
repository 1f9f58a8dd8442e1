import { readdirSync, readFileSync } from "node:fs";
import yaml from "js-yaml";
import { describe, expect, test } from "vitest";
import type { KubeObject } from "../../../src/objects/object.ts";
import { applyObjectStep, type ObjectStep, objectSteps } from "../../../src/prepare/object-steps.ts";
import type { PrepareStep } from "../../../src/project/config/upstream.ts";
import { treeOf } from "../../support/folders.ts";
import { describeShared, shared } from "../../support/shared.ts";
import { prepared, refusal } from "./preparing.ts";

const move = (from: string, to: string): ObjectStep => ({ moveNamespace: { from, to } });
const objectsOf = (text = "") => yaml.loadAll(text).filter(Boolean) as KubeObject[];
const object = (kind: string, name: string) => `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n`;

/** Every `${ns}` must move, and every `old` must stay. */
const manifest = (ns: string) => `# Installs into old
apiVersion: v1
kind: Namespace
metadata: { name: ${ns}, labels: { kubernetes.io/metadata.name: '${ns}', app: old } }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: old
  namespace:    "${ns}"   # was old
subjects:
- { kind: ServiceAccount, name: old, namespace: ${ns} }
- { kind: ServiceAccount, name: old, namespace: older }
- { kind: User, name: "system:serviceaccount:${ns}:old" }
- { kind: Group, name: "system:serviceaccounts:${ns}" }
- { kind: Group, name: "system:serviceaccounts:older" }
--- # webhooks
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: old
  annotations:
    cert-manager.io/inject-ca-from: >-
      ${ns}/old
webhooks:
- clientConfig: { service: { name: old, namespace: ${ns} } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: old }
spec:
  conversion: { webhook: { clientConfig: { service: { namespace: ${ns} } } } }
  description: |
    namespace: old
    ---
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: { name: old }
spec: { service: { namespace: ${ns} } }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: old, namespace: ${ns} }
spec: { dnsNames: [old.${ns}.svc, old.${ns}.svc.cluster.local, www.old.example] }
`;

describe("moveNamespace", () => {
  test("moves every reference and nothing else, in text and in objects alike", () => {
    const windows = (text: string) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
    expect(prepared({ "a.yaml": manifest("old"), "b.yml": windows(manifest("old")) }, move("old", "new"))).toEqual({
      "a.yaml": manifest("new"),
      "b.yml": windows(manifest("new")),
    });
    const before = objectsOf(`${manifest("old")}---\n${object("Node", "old")}`);
    const after = applyObjectStep(before, move("old", "new"));
    expect(after.slice(0, -1)).toEqual(objectsOf(manifest("new")));
    expect(before.slice(0, -1)).toEqual(objectsOf(manifest("old")));
    expect(after.at(-1)).toBe(before.at(-1));
  });

  test.each(["123", "no", "1e3"])("quotes %s", (to) => {
    const { "a.yaml": text } = prepared({ "a.yaml": object("Namespace", "old") }, move("old", to));
    expect(text).toBe(object("Namespace", `"${to}"`));
  });

  test("replaces an alias, and refuses an anchor that something else uses", () => {
    const pod = (metadata: string) => ({ "a.yaml": `apiVersion: v1\nkind: Pod\nmetadata: { ${metadata} }\n` });
    expect(prepared(pod("name: &n old, namespace: *n"), move("old", "new"))).toEqual(
      pod('name: &n old, namespace: "new"'),
    );
    expect(refusal(pod("namespace: &n old, name: *n"), move("old", "new"))).toContain("anchors");
  });

  test("matching nothing names the namespaces in use", () => {
    expect(refusal({ "a.yaml": manifest("old") }, move("odl", "new"))).toContain("The objects are in old.");
  });
});

describe("dropObjects", () => {
  const [a, b, c] = [object("Namespace", "a"), object("Secret", "b"), object("Secret", "c")];

  test.each([
    [{ name: "a" }, `# Licence\n---\n${b}--- # c\n${c}`],
    [{ kind: "Secret", name: "b" }, `# Licence\n${a}--- # c\n${c}`],
    [{ kind: "Secret" }, `# Licence\n${a}`],
  ])("%j keeps every other byte", (dropObjects, after) => {
    expect(prepared({ "x.yaml": `# Licence\n${a}---\n${b}--- # c\n${c}` }, { dropObjects })).toEqual({
      "x.yaml": after,
    });
  });

  test("a file left with no object goes, and other files are not read", () => {
    const others = { "README.md": "{{", "values.yaml": "- a\n" };
    expect(prepared({ "x.yaml": `%YAML 1.1\n---\n${a}...\n${b}`, ...others }, { dropObjects: { name: "b" } })).toEqual({
      "x.yaml": `%YAML 1.1\n---\n${a}...\n`,
      ...others,
    });
    expect(prepared({ "x.yaml": `# Licence\n---\n${a}`, ...others }, { dropObjects: { name: "a" } })).toEqual(others);
  });

  test.each(["a", "b", "c"])("%s is taken out of a List in YAML and in JSON", (name) => {
    const lists = (names: string[]) => {
      const items = names.map((item) => ({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { name: item, namespace: "old" },
      }));
      const list = { apiVersion: "v1", items, kind: "List" };
      return { "x.yaml": yaml.dump(list), "x.json": JSON.stringify(list, null, 2) };
    };
    const rest = ["a", "b", "c"].filter((other) => other !== name);
    const steps = [move("old", "new"), { dropObjects: { name, namespace: "new" } }, move("new", "old")];
    expect(prepared(lists(["a", "b", "c"]), ...steps)).toEqual(lists(rest));
  });

  test("matching nothing names near matches, and bad YAML its line", () => {
    const step = { dropObjects: { kind: "Namespaces" } };
    expect(refusal({ "x.yaml": a }, step)).toContain("The nearest are Namespace a.");
    expect(() => applyObjectStep(objectsOf(a), step)).toThrow("matches no object");
    expect(refusal({ "x.yaml": `${a}---\nok: 1\n bad: 2\n` }, step)).toContain("x.yaml:7 is not valid YAML");
  });
});

test("a tree that ends up a chart or a kustomization leaves object steps for render time", () => {
  const steps: PrepareStep[] = [move("old", "new"), { move: { from: "app", to: "." } }];
  const files = { "Chart.yaml": "name: app\n", "templates/a.yaml": "{{ not yaml" };
  expect(prepared({ "app/Chart.yaml": "name: app\n", "templates/a.yaml": "{{ not yaml" }, ...steps)).toEqual(files);
  expect(objectSteps(treeOf(files), steps)).toEqual([steps[0]]);
  expect(objectSteps(treeOf({ "kustomization.yaml": "" }), steps)).toEqual([steps[0]]);
  expect(objectSteps(treeOf({ "a.yaml": "" }), steps)).toEqual([]);
});

describeShared("real manifests", () => {
  test("CDI's release file becomes what its sed and awk recipe gives", () => {
    const path = shared("operators/kubevirt-cdi-operator/upstream/v1.64.0/templates/cdi-operator.yaml");
    // The recipe's sed also hits an example in a description, which is not ours to change.
    const expected = `---\n${readFileSync(path, "utf8")}`.replaceAll("cozy-kubevirt-cdi\\ndata:", "cdi\\ndata:");
    const published = object("Namespace", "cdi") + expected.replaceAll("cozy-kubevirt-cdi", "cdi");
    const steps = [{ dropObjects: { kind: "Namespace" } }, move("cdi", "cozy-kubevirt-cdi")];
    expect(prepared({ "cdi.yaml": published }, ...steps)["cdi.yaml"]).toBe(expected);
  });

  test("each moves as its objects do, and back to the same bytes", () => {
    for (const name of readdirSync(shared("corpus/manifests"))) {
      const text = readFileSync(shared("corpus/manifests", name), "utf8");
      const objects = objectsOf(text);
      const from = objects.find(({ metadata }) => metadata.namespace)?.metadata.namespace;
      if (from === undefined) continue;
      const moved = prepared({ [name]: text }, move(from, "elsewhere"));
      expect(objectsOf(moved[name]), name).toEqual(applyObjectStep(objects, move(from, "elsewhere")));
      expect(prepared(moved, move("elsewhere", from))[name] === text, name).toBe(true);
    }
  });
});
