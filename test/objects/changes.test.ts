import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { diffObjects } from "../../src/objects/changes.ts";
import { formatPath } from "../../src/objects/field-path.ts";
import type { Fields, Value } from "../../src/objects/object.ts";

const pod = (...containers: Fields[]) => ({ apiVersion: "v1", kind: "Pod", spec: { containers } });
const summary = (before: Value, after: Value) =>
  diffObjects(before, after).map(({ change, path }) => `${change} ${formatPath(path)}`);

test("list items are named by their keys, wherever they stand", () => {
  const probe = { periodSeconds: 5 };
  expect(
    diffObjects(pod({ name: "manager" }), pod({ name: "proxy" }, { name: "manager", startupProbe: probe })),
  ).toEqual([
    { change: "added", path: ["spec", "containers", { name: "manager" }, "startupProbe"], after: probe },
    { change: "added", path: ["spec", "containers", { name: "proxy" }], after: { name: "proxy" } },
  ]);
});

test("ports differ by protocol, and TCP goes without saying", () => {
  const before = pod({ name: "dns", ports: [{ containerPort: 53 }, { containerPort: 53, protocol: "UDP" }] });
  expect(summary(before, pod({ name: "dns", ports: [{ containerPort: 53, protocol: "TCP" }] }))).toEqual([
    "added spec.containers[name=dns].ports[containerPort=53].protocol",
    "removed spec.containers[name=dns].ports[containerPort=53,protocol=UDP]",
  ]);
});

test("a new order of keyed items is a change of its own", () => {
  expect(summary(pod({ name: "a" }, { name: "b" }), pod({ name: "b" }, { name: "a" }))).toEqual([
    "reordered spec.containers",
  ]);
});

test("an inserted argument leaves those after it unchanged", () => {
  expect(diffObjects({ args: ["a", "b", "c", "d"] }, { args: ["new", "a", "B", "c"] })).toEqual([
    { change: "added", path: ["args", 0], after: "new" },
    { change: "changed", path: ["args", 2], before: "b", after: "B" },
    { change: "removed", path: ["args", 3], before: "d" },
  ]);
});

test("repeated keys fall back to positions", () => {
  const env = (...values: string[]) => ({ env: values.map((value) => ({ name: "A", value })) });
  expect(summary(env("1", "2"), env("3", "2"))).toEqual(["changed env[0].value"]);
});

test("odd keys, nulls and big integers are ordinary data", () => {
  const before = { labels: { "app.kubernetes.io/name": null }, id: 9007199254740993n };
  const after = { labels: JSON.parse('{"__proto__": "x"}'), id: 9007199254740992n };
  expect(summary(before, after)).toEqual([
    "changed id",
    "added labels.__proto__",
    'removed labels["app.kubernetes.io/name"]',
  ]);
});

test("two values have changes exactly when they differ", () => {
  const { value } = fc.letrec<{ value: Value }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, "1", "a"),
      fc.array(tie("value"), { maxLength: 4 }),
      fc.dictionary(fc.constantFrom("name", "env", "x"), tie("value"), { noNullPrototype: true }),
    ),
  }));
  const property = fc.property(fc.array(value), fc.array(value), (a, b) => {
    expect(diffObjects(a, structuredClone(a))).toEqual([]);
    expect(diffObjects(a, b).length === 0).toBe(isDeepStrictEqual(a, b));
    const changes = diffObjects([...a, 0], [...b, 0]).filter(({ path }) => path.length === 1);
    const count = (kind: string) => changes.filter(({ change }) => change === kind).length;
    expect(count("added") - count("removed")).toBe(b.length - a.length);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});
