import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { errorReference, REFERENCE_FILE, raisedCodes } from "../../../scripts/error-reference.ts";

const codesIn = (files: Record<string, string>) => raisedCodes(new Map(Object.entries(files)));

it("docs/errors.md describes exactly the codes that src/ raises", () => {
  expect(readFileSync(REFERENCE_FILE, "utf8"), "run `npx tsx scripts/error-reference.ts`").toBe(errorReference());
});

it("finds a code in any subclass and behind a helper, with its exit statuses", () => {
  const raised = codesIn({
    "a.ts": 'new KubegraftError("both", m); new UsageError(\n  "both", m); new UsageError(error.code, m); new Set(x);',
    "b.ts": 'class Far extends Near { constructor() { super("far", m); } } class Near extends UsageError {}',
    "patch/format/reader.ts": 'error(message, code = "usual") { return new KubegraftError(code, message); }',
    "patch/format/header.ts": 'throw reader.error(messageOf(error), "A hint.", at, "passed");',
  });
  expect(Object.fromEntries([...raised].map(([code, statuses]) => [code, [...statuses]]))).toEqual({
    both: [1, 2],
    far: [2],
    usual: [1],
    passed: [1],
  });
});

it("refuses a code that it cannot read from the source", () => {
  expect(() => codesIn({ "a.ts": 'new KubegraftError(late ? "a" : "b", m)' })).toThrow(
    "src/a.ts: write the error code",
  );
});

it("refuses a code that is not described, is described twice, or is raised nowhere", () => {
  const section = { title: "All", codes: { old: ["It means.", "Do."] as const } };
  expect(() => errorReference(codesIn({ "a.ts": 'new UsageError("new", m)' }), [section, section])).toThrow(
    /new is not described; old is raised nowhere.*old is described twice/,
  );
});
