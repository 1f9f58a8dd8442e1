import { describe, expect, test } from "vitest";
import { describeObject, valueAt } from "../../../../src/objects/object.ts";
import { applyObjectPatch } from "../../../../src/patch/object/apply.ts";
import { parseObjectPatches } from "../../../../src/patch/object/parse.ts";
import { failure, objectsOf, onWeb, patched, SHOP } from "./fixtures.ts";

const BARE = "apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: web }\nspec: { replicas: 3 }\n";
const ENTRY = "{ target: { kind: Deployment }, patch: { spec: { replicas: 3 } } }";
const block = (text: string) => `|\n${text.replace(/^(?=.)/gm, "  ")}`;

describe("shapes of a patch file", () => {
  test.each([
    ["a bare document", BARE],
    ["several documents", `${BARE.replace("3", "2")}---\n# nothing\n---\n${BARE}`],
    ["CRLF, a BOM and comments", `\uFEFF# why\n${BARE}`.replaceAll("\n", "\r\n")],
    ["a target and inline YAML", ENTRY],
    ["a target and text", onWeb(block("spec:\n  replicas: 3\n"))],
    ["text that names its object", `patch: ${block(BARE)}`],
    ["inline operations", onWeb("[{ op: replace, path: /spec/replicas, value: 3 }]")],
    ["operations as JSON text", onWeb(`'[{"op": "add", "path": "/spec/replicas", "value": 3}]'`)],
    ["a list", `- ${ENTRY}`],
    ["a patches list", `patches: [${ENTRY}]`],
    ["a Kustomization", `apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\npatches: [${ENTRY}]`],
  ])("%s", (_, text) => {
    const { objects, warnings } = patched(text);
    expect(valueAt(objects[0], "spec", "replicas")).toBe(3);
    expect(warnings).toEqual([]);
  });

  test("each patch knows its own line", () => {
    const text = `# why\n${BARE}---\npatches:\n  - ${ENTRY}\n\n  - ${ENTRY}\n`;
    expect(parseObjectPatches(text, "p.yaml").map(({ place }) => place)).toEqual(["p.yaml:2", "p.yaml:8", "p.yaml:10"]);
  });

  test.each([
    ["target: {}\npatch: { $patch: delete }", /p.yaml:1: the target is empty.*name: \.\*/s],
    ["target:\npatch: { $patch: delete }", /target is empty/],
    ['target: { name: "" }\npatch: { $patch: delete }', /target is empty/],
    ["patch: {}\ntarget:\n  kind: Pod\n  nmae: a", /p.yaml:4: unknown key "nmae".*Did you mean "name"/s],
    ["targett: { kind: Pod }\npatch: {}", /Did you mean "target"/],
    [`${onWeb("{}")}\noptions: { allowNameChanges: true }`, /p.yaml:3.*Did you mean "allowNameChange"/s],
    [`${onWeb("{}")}\noptions: { allowNameChange: 1 }`, /must be true or false/],
    ["patches: []\nimages: []", /unknown key "images"/],
    ["- { op: remove, path: /spec }", /does not say which object.*target:/s],
    ["patch: [{ op: remove, path: /spec }]", /does not say which object/],
    ["target: { kind: Pod }", /`patch` is missing/],
    ["target: { kind: Pod }\npath: other.yaml", /p.yaml:2: `path` is not supported/],
    ["kind: Deployment\nmetadata: { name: web }", /has no apiVersion/],
    ["apiVersion: v1\nkind: Pod\nmetadata: { name: 12 }", /p.yaml:3: metadata.name must be text/],
    ['target: { name: "*" }\npatch: {}', /not a regular expression/],
    ['target: { name: "a)|(b" }\npatch: {}', /not a regular expression/],
    ['target: { labelSelector: "app: web" }\npatch: {}', /not a selector/],
    [onWeb(block("- op: remove\n  path: /a\n- op: ad\n  path: /a\n")), /p.yaml:5: unknown operation.*"add"/s],
    [onWeb(block("a: 1\nb: ]\n")), /p.yaml:4: not valid YAML/],
    [onWeb("[{ op: add, path: spec.replicas, value: 1 }]"), /not a JSON Pointer/],
    [onWeb("[{ op: add, path: /a }]"), /needs a `value`/],
    [onWeb("[{ op: move, path: /a }]"), /`from` is missing/],
    [onWeb("other.yaml"), /must hold a strategic merge map or a JSON Patch list/],
    [BARE + BARE, /"apiVersion" is written twice/],
    ["just text", /a patch must be a map/],
  ])("refuses %j", (text, message) => {
    expect(failure(text)).toMatch(message);
  });
});

describe("targets", () => {
  const deletedBy = (text: string, objects = objectsOf(SHOP)) => {
    const left = patched(text, objects).objects;
    return objects.filter((object) => !left.includes(object)).map(describeObject);
  };

  test.each([
    ["name: web", ["Deployment shop/web", "ClusterRole web"]],
    ["name: web.*, namespace: shop", ["Deployment shop/web", "Secret shop/web-login"]],
    ["kind: Service|Secret, version: v1", ["Service shop/dns", "Secret shop/web-login"]],
    ["group: apps", ["Deployment shop/web"]],
    ["labelSelector: app", ["Deployment shop/web", "Service shop/dns"]],
    ['labelSelector: "app in (web, dns), !tier"', ["Service shop/dns"]],
    ['labelSelector: "app!=web,app notin (dns)"', ["Secret shop/web-login", "ClusterRole web"]],
    ["annotationSelector: a/b==c", ["Service shop/dns"]],
  ])("%s", (target, names) => {
    expect(deletedBy(`target: { ${target} }\npatch: { $patch: delete }`)).toEqual(names);
  });

  test("a name without a namespace means the package's, and is otherwise ambiguous", () => {
    const roles = (...namespaces: string[]) =>
      namespaces.map((namespace) => ({ apiVersion: "v1", kind: "Pod", metadata: { name: "a.b", namespace } }));
    const text = "{ apiVersion: v1, kind: Pod, metadata: { name: a.b }, $patch: delete }";
    expect(deletedBy(text, roles("other", "shop"))).toEqual(["Pod shop/a.b"]);
    expect(deletedBy(text, roles("other"))).toEqual(["Pod other/a.b"]);
    expect(failure(text, roles("x", "y"))).toMatch(/fits Pod x\/a.b, Pod y\/a.b\nGive its metadata.namespace/);
  });

  test("matching nothing is an error with near matches", () => {
    expect(failure(`# why\n${BARE.replace("web", "wbe")}`)).toMatch(
      /^p.yaml:2: no object matches .*name: wbe\)\nNearest: Deployment shop\/web \(fails name\)/,
    );
    expect(failure(BARE.replace("apps/v1", "apps/v1beta2"))).toContain("Deployment shop/web (is apps/v1)");
  });

  test("changing nothing is a warning, unless the patch only tests", () => {
    expect(patched(BARE.replace("3", "1")).warnings).toEqual([
      "p.yaml:1: the patch changes nothing in Deployment shop/web",
    ]);
    expect(patched(onWeb("[{ op: test, path: /spec/replicas, value: 1 }]")).warnings).toEqual([]);
  });

  test("results line up with the input, which is left alone", () => {
    const objects = objectsOf(SHOP);
    const results = parseObjectPatches(`${BARE}---\ntarget: { name: dns }\npatch: { $patch: delete }`, "p.yaml").map(
      (patch) => applyObjectPatch(patch, objects, { namespace: "shop", notify: () => {} }),
    );
    const fates = results.map((list) => list.map((result, index) => result && result === objects[index]));
    expect(fates).toEqual([
      [false, true, true, true],
      [true, undefined, true, true],
    ]);
    expect(objects).toEqual(objectsOf(SHOP));
  });
});
