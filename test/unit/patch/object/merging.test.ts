import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type FieldPath, listAt, textAt, valueAt } from "../../../../src/objects/object.ts";
import { failure, objectsOf, onManager, onPod, onWeb, patched, SHOP } from "./fixtures.ts";

const POD = ["spec", "template", "spec"];
const MANAGER = [...POD, "containers", 0];
const web = (text: string, ...path: FieldPath) => valueAt(patched(text).objects[0], ...path);
const namesIn = (text: string, ...path: FieldPath) => listAt(web(text, ...path)).map((item) => textAt(item, "name"));

describe("strategic merge", () => {
  test("env keeps its order, and new variables go last", () => {
    const text = onManager('env: [{ name: NEW, value: "$(URL)" }, { name: URL, value: x }, { name: HOST, value: z }]');
    expect(namesIn(text, ...MANAGER, "env")).toEqual(["HOST", "URL", "NEW"]);
  });

  test("$setElementOrder orders a list", () => {
    const text = onManager(
      "env: [{ name: NEW }], $setElementOrder/env: [{ name: NEW }, { name: HOST }, { name: URL }]",
    );
    expect(namesIn(text, ...MANAGER, "env")).toEqual(["NEW", "HOST", "URL"]);
  });

  test("$retainKeys drops the other keys", () => {
    const text = onWeb("{ spec: { strategy: { $retainKeys: [type], type: Recreate } } }");
    expect(web(text, "spec", "strategy")).toEqual({ type: "Recreate" });
  });

  test("a set gains values, and loses them by $deleteFromPrimitiveList", () => {
    const text = onWeb("{ metadata: { finalizers: [b, c], $deleteFromPrimitiveList/finalizers: [a] } }");
    expect(web(text, "metadata", "finalizers")).toEqual(["b", "c"]);
  });

  test("$patch: replace works on a list item and on a whole object", () => {
    expect(web(onManager("$patch: replace, image: other"), ...MANAGER)).toEqual({ name: "manager", image: "other" });
    expect(web(onWeb("{ $patch: replace, spec: { paused: true } }"))).toEqual({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "web", namespace: "shop" },
      spec: { paused: true },
    });
  });

  test("deleting what is absent creates nothing", () => {
    expect(patched(onWeb("{ metadata: { annotations: { a: null } } }")).warnings).toHaveLength(1);
    expect(patched(onPod("{ initContainers: [{ name: a, $patch: delete }] }")).warnings).toHaveLength(1);
    expect(web(onPod("{ securityContext: {} }"), ...POD, "securityContext")).toEqual({});
  });

  test.each([
    ["{ port: 53, nodePort: 1 }", [1, undefined, undefined]],
    ["{ port: 53, protocol: UDP, nodePort: 1 }", [undefined, 1, undefined]],
    ["{ port: 123, nodePort: 1 }", [undefined, undefined, 1]],
    ["{ port: 123, name: other, nodePort: 1 }", [undefined, undefined, undefined, 1]],
    ["{ port: 123, protocol: TCP, nodePort: 1 }", [undefined, undefined, undefined, 1]],
  ])("the port %s", (port, nodePorts) => {
    const { objects } = patched(`target: { name: dns }\npatch: { spec: { ports: [${port}] } }`);
    expect(listAt(objects[1], "spec", "ports").map((item) => valueAt(item, "nodePort"))).toEqual(nodePorts);
  });

  test("big integers and __proto__ are data", () => {
    const spec = web(onWeb("{ spec: { __proto__: { id: 9007199254740993 } } }"), "spec");
    expect(valueAt(spec, "__proto__", "id")).toBe(9007199254740993n);
    expect(Object.getPrototypeOf(spec)).toBe(Object.prototype);
  });

  test.each([
    [onPod("{ containers: [{ name: manger, tty: true }] }"), /no container "manger"\nNearest: manager, proxy/],
    [onPod("{ containers: [{ image: a }] }"), /spec.template.spec.containers: items merge by name/],
    [onPod("{ containers: { name: manager } }"), /has a list here/],
    [onPod("{ tolerations: [{ key: old, $patch: delete }] }"), /no merge key/],
    [onManager("$patch: delte"), /containers\[name=manager\]: \$patch must be.*"delete"/s],
    [onWeb("{ spec: { $retainKeys: [template], replicas: 2 } }"), /sets replicas, which its \$retainKeys leaves out/],
  ])("refuses %j", (text, message) => {
    expect(failure(text)).toMatch(message);
    expect(failure(text)).toContain("p.yaml:1: cannot patch Deployment shop/web");
  });

  test("merging env acts like a Map, and twice is the same as once", () => {
    const change = fc.tuple(fc.constantFrom("HOST", "URL", "A", "B"), fc.option(fc.string()));
    const property = fc.property(fc.uniqueArray(change, { selector: ([name]) => name }), (changes) => {
      const model = new Map(Object.entries({ HOST: "db", URL: "http://$(HOST)" }));
      for (const [name, value] of changes) value === null ? model.delete(name) : model.set(name, value);
      const env = changes.map(([name, value]) => (value === null ? { name, $patch: "delete" } : { name, value }));
      const text = onManager(`env: ${JSON.stringify(env)}`);
      const { objects } = patched(text);
      expect(valueAt(objects[0], ...MANAGER, "env")).toEqual([...model].map(([name, value]) => ({ name, value })));
      expect(patched(text, objects)).toEqual({ objects, warnings: [expect.stringContaining("changes nothing")] });
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

describe("custom resources", () => {
  const APP = `{ apiVersion: a.io/v1, kind: App, metadata: { name: a }, spec: {
    routes: [{ id: a, weight: 1 }, { id: b }], env: [{ name: A }], ports: [80], containers: [{ name: app, image: a }] } }`;
  const CRD = `{ apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: { name: apps.a.io },
    spec: { group: a.io, names: { kind: App }, versions: [{ name: v1, schema: { openAPIV3Schema:
      { properties: { spec: { properties: { routes: { x-kubernetes-list-map-keys: [id] } } } } } } }] } }`;
  const onApp = (spec: string) => `target: { kind: App }\npatch: { spec: ${spec} }`;
  const specOf = (spec: string, text = APP) => patched(onApp(spec), objectsOf(text)).objects[0]?.spec;

  test("lists merge by the keys of the CRD, where it is at hand", () => {
    const patch = "{ routes: [{ id: a, weight: 2 }] }";
    expect(specOf(patch, `${APP}\n---\n${CRD}`)).toMatchObject({ routes: [{ id: "a", weight: 2 }, { id: "b" }] });
    expect(specOf(patch)).toMatchObject({ routes: [{ id: "a", weight: 2 }] });
  });

  test("well-known lists merge only when every item has the key", () => {
    expect(specOf("{ env: [{ name: B }], ports: [{ port: 81 }] }")).toMatchObject({
      env: [{ name: "A" }, { name: "B" }],
      ports: [{ port: 81 }],
    });
  });

  test("a container needs an image only beside containers that have one", () => {
    expect(failure(onApp("{ containers: [{ name: ap }] }"), objectsOf(APP))).toContain("Nearest: app");
    expect(specOf("{ initContainers: [{ name: a }] }")).toMatchObject({ initContainers: [{ name: "a" }] });
  });
});

describe("JSON Patch", () => {
  const onSecret = (operations: string) => `target: { kind: Secret }\npatch: [${operations}]`;

  test.each([
    [onSecret("{ op: test, path: /stringData/password, value: hunter3 }"), /has another value/],
    [onSecret("{ op: add, path: /stringData/password/x, value: hunter3 }"), /password is no map or list/],
    [
      onSecret("{ op: add, path: /type, value: a }, { op: replace, path: /stringData/pasword, value: hunter3 }"),
      /Secret shop\/web-login: operation 2 \(replace \/stringData\/pasword\).*Did you mean "password"/s,
    ],
    [onSecret("{ op: move, from: /stringData, path: /stringData/a }"), /cannot move into itself/],
    [onSecret("{ op: remove, path: /metadata/name }"), /no text for metadata.name/],
    [onSecret('{ op: remove, path: "" }'), /\$patch: delete/],
    [onSecret("{ op: add, path: /__proto__/polluted, value: 1 }"), /__proto__ does not exist/],
    [onWeb("[{ op: add, path: /metadata/finalizers/3, value: a }]"), /has 2 items/],
    [onWeb("[{ op: remove, path: /metadata/finalizers/01 }]"), /does not exist/],
    ["target: { name: dns }\npatch: [{ op: remove, path: /metadata/annotations/a/b }]", /as ~1/],
  ])("refuses %j and prints no value", (text, message) => {
    expect(failure(text)).toMatch(message);
    expect(failure(text)).not.toContain("hunter");
  });

  test("any key can be added, moved, tested and removed again", () => {
    const property = fc.property(fc.string(), fc.integer(), (key, value) => {
      const path = `/stringData/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
      const apply = (operations: object[], objects = objectsOf(SHOP)) =>
        patched(onSecret(JSON.stringify(operations).slice(1, -1)), objects).objects;
      const added = apply([{ op: "add", path, value }]);
      expect(valueAt(added[2], "stringData", key)).toBe(value);
      const undo = [
        { op: "move", from: path, path: "/moved" },
        { op: "test", path: "/moved", value },
        { op: "remove", path: "/moved" },
      ];
      expect(apply(undo, added)).toEqual(objectsOf(SHOP));
    });
    fc.assert(property, { seed: 2, numRuns: 100 });
  });
});
