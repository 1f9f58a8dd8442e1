import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { z } from "zod";
import { apiReference, REFERENCE_FILE } from "../../../scripts/api-reference.ts";
import { defineKind } from "../../../src/api/kind.ts";

const referenceOf = (spec: z.ZodType) => {
  const version = { name: "v1", spec: spec.describe("Wanted."), status: z.object({}).describe("Found.") };
  return apiReference([defineKind({ kind: "Toy", plural: "toys", namespaced: false, description: "A toy.", version })]);
};

it("docs/api.md is what the schemas give", () => {
  expect(readFileSync(REFERENCE_FILE, "utf8"), "run `npx tsx scripts/api-reference.ts`").toBe(apiReference());
});

it("refuses a field with no description, however deep", () => {
  const spec = z.object({ parts: z.array(z.object({ size: z.int() })).describe("Its parts.") });
  expect(() => referenceOf(spec)).toThrow("spec.parts[].size has no description");
});

it("describes a map that two fields hold once", () => {
  const wheel = z.object({ size: z.int().default(3).describe("In cm."), tyre: z.string().describe("a | b") });
  const page = referenceOf(z.object({ wheels: z.array(wheel).describe("In use."), spare: wheel.describe("Not.") }));
  expect(page).toContain("| **`spec.wheels`** | list of [Wheel](#wheel) |  | In use. |");
  expect(page).toContain("| **`spec.spare`** | [Wheel](#wheel) |  | Not. |");
  expect(page.split("### Wheel\n")[1]).toContain(
    "| `size` | integer | `3` | In cm. |\n| **`tyre`** | string |  | a \\| b |",
  );
});
