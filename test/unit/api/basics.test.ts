import { expect, test } from "vitest";
import { describeDuration, millisecondsOf } from "../../../src/base/duration.ts";
import { withConditions } from "../../../src/kube/conditions.ts";
import { clip } from "../../../src/kube/format.ts";
import { selects } from "../../../src/kube/selector.ts";

test.each([
  ["In", ["a"], [true, false, false]],
  ["NotIn", ["a"], [false, true, true]],
  ["Exists", undefined, [true, true, false]],
  ["DoesNotExist", undefined, [false, false, true]],
])("%s selects as Kubernetes does", (operator, values, expected) => {
  // A key that every object inherits must not count as a label.
  const selector = { matchExpressions: [{ key: "constructor", operator, values }] };
  expect([{ constructor: "a" }, { constructor: "b" }, {}].map((labels) => selects(selector, labels))).toEqual(expected);
});

test("an empty selector selects all, and labels must all match", () => {
  expect(selects({}, undefined)).toBe(true);
  expect(selects({ matchLabels: { a: "1", b: "" } }, { a: "1" })).toBe(false);
  expect(selects({ matchLabels: { a: "1", b: "" } }, { a: "1", b: "", c: "3" })).toBe(true);
});

test("reads and shows durations", () => {
  expect(["250ms", "1h30m", "7d"].map(millisecondsOf)).toEqual([250, 5_400_000, 604_800_000]);
  expect([-5, 90_000, 5_400_000, 604_800_000].map(describeDuration)).toEqual(["0s", "90s", "90m", "7d"]);
});

test("a condition's time moves only with its status", () => {
  const ready = { status: "True", reason: "Fine", message: "" };
  const first = withConditions([], { Ready: ready }, 0);
  expect(withConditions(first, { Ready: ready }, 60_000)).toEqual(first);
  expect(withConditions(first, { Ready: { ...ready, status: "False" } }, 60_000)).toMatchObject([
    { lastTransitionTime: "1970-01-01T00:01:00Z" },
  ]);
});

test("clips text between characters", () => {
  expect(clip("a😀😀😀", 5)).toBe("a...");
});
