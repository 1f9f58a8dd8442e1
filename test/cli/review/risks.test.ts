import { describe, expect, it } from "vitest";
import { RISK_IDS, risksNamed } from "../../../src/review/risks/catalogue.ts";
import { breakingChanges } from "../../../src/review/risks/narrowing.ts";
import { crd } from "../../support/manifests.ts";
import { reviewOf } from "../../support/reviewing.ts";
import { ACCESS } from "./cases/access.ts";
import { EDITS } from "./cases/edits.ts";
import { REMOVAL } from "./cases/removal.ts";

const widget = (spec: object, options = {}) =>
  crd("Widget", { ...options, schema: { properties: { spec: { type: "object", ...spec } } } });

// A case with a pattern must raise the risk in those words. A case without one must not raise it.
const CASES = { ...REMOVAL, ...ACCESS, ...EDITS };

describe.each(RISK_IDS)("%s", (id) => {
  const said = async (before, after) =>
    (await reviewOf(before, after)).risks
      .filter((risk) => risk.id === id)
      .map(({ facts, advice }) => [...facts, advice].join(" "));

  it.each(CASES[id].filter((each) => each.length === 4))("is raised by %s", async (_, before, after, pattern) => {
    expect((await said(before, after)).join("\n")).toMatch(pattern);
  });

  it.each(CASES[id].filter((each) => each.length === 3))("is not raised by %s", async (_, before, after) => {
    expect(await said(before, after)).toEqual([]);
  });
});

it("lists all that breaks in a CRD as plain text", () => {
  expect(breakingChanges(widget({ properties: { size: {} } }, { versions: ["v1", "v2"] }), widget({}))).toEqual([
    "no longer serves v2",
    "loses spec.size",
  ]);
});

it("takes a level for itself and all above it", () => {
  expect(risksNamed(["info"]).size).toBe(RISK_IDS.length);
  expect(risksNamed(["medium"])).toEqual(new Set(RISK_IDS.filter((id) => id !== "restarts-pods")));
  expect([...risksNamed(["high, drops-probe"])].slice(-2)).toEqual(["narrows-crd", "drops-probe"]);
  expect(() => risksNamed([""])).toThrow("neither a risk nor a level");
});
