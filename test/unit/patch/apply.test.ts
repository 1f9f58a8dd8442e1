import { describe, expect, it } from "vitest";
import { carryPatch, createPatch, hasConflictMarkers } from "../../../src/patch/index.ts";
import { textsOf, treeOf } from "../../support/folders.ts";
import { applied, apply, carried, carryAndCheck, conflict, lines, patchOf, refusal } from "./support.ts";

const diff = (path: string, ...rows: string[]) => lines(`--- a/${path}`, `+++ b/${path}`, ...rows);
const creation = (path: string) => lines("--- /dev/null", `+++ b/${path}`, "@@ -0,0 +1 @@", "+new");
const CHANGE = ["@@ -1,3 +1,3 @@", " a", "-b", "+B", " c"];
const f = (letters: string) => ({ f: lines(...letters) });

describe("placing a hunk", () => {
  it("reports an offset and leaves the patch alone", () => {
    const result = carried(apply(diff("f", ...CHANGE), f("xyabc")));
    expect(result).toMatchObject({ verdict: "moved", reasons: ["f: hunk 1 is at line 3 (offset +2 lines)"] });
    expect(result.rewritten).toBeUndefined();
    expect(textsOf(result.tree)).toEqual(f("xyaBc"));
  });

  it("overlooks trailing spaces that an editor added to the patch or stripped from it", () => {
    const padded = diff("f", ...CHANGE).replaceAll("\n", " \n");
    expect(textsOf(carried(apply(padded, f("abc"))).tree)).toEqual(f("aBc"));
    expect(textsOf(carried(apply(diff("f", ...CHANGE), { f: "a \nb\t\nc\n" })).tree)).toEqual({ f: "a \nB\nc\n" });
  });

  it("does not take a change of trailing spaces for one that upstream has", () => {
    expect(apply(diff("f", "@@ -1,3 +1,3 @@", " a", "-b ", "+b", " c"), { f: "a \nb \nc\n" }).verdict).toBe("conflict");
  });

  it("allows no fuzz, and shows what it found", () => {
    const result = conflict(apply(diff("g", ...CHANGE) + diff("f", ...CHANGE), { ...f("xabC"), g: lines(..."abc") }));
    expect(result.message).toBe(
      lines("fix.diff: f, hunk 1: does not fit", "  expected:", "      a", "      b", "    ! c") +
        lines("  found at line 2:", "      a", "      b", "    ! C").trimEnd(),
    );
    expect(result.paths).toEqual(["f"]);
    expect(textsOf(result.marked)).toEqual({
      f: lines(
        "x",
        "<<<<<<< fix.diff",
        ..."aBc",
        "||||||| old upstream",
        ..."abc",
        "=======",
        ..."abC",
        ">>>>>>> upstream",
      ),
      g: lines(..."aBc"),
    });
  });

  it("stops where context fits twice, even at the stated line", () => {
    expect(conflict(apply(diff("f", ...CHANGE), f("abcabc"))).message).toMatch(/fits 2 places \(lines 1, 4\)/);
  });

  it("believes the stated line of the very file that an index line names", () => {
    const [header] = createPatch(treeOf(f("abcabc")), treeOf(f("aBcabc")))
      .toString()
      .split("--- ");
    expect(applied(header + diff("f", ...CHANGE), f("abcabc"))).toEqual(f("aBcabc"));
  });

  it("believes the stated line of the old side, and widens the context", () => {
    const result = carried(carryAndCheck(patchOf(diff("f", ...CHANGE)), treeOf(f("abcabc")), treeOf(f("abcabc"))));
    expect(result.verdict).toBe("applied");
    expect(textsOf(result.tree)).toEqual(f("aBcabc"));
  });

  it("tells look-alike hunks apart by their order", () => {
    const patch = diff("f", ...CHANGE, "@@ -5,3 +5,3 @@", " a", "-b", "+X", " c");
    expect(applied(patch, f("abc-abc"))).toEqual(f("aBc-aXc"));
  });

  it("stops where one block has the change and its look-alike has not", () => {
    expect(apply(diff("f", ...CHANGE), f("aBc-abc")).verdict).toBe("conflict");
  });

  it("pins an append to the end and a prepend to the start", () => {
    expect(conflict(apply(diff("f", "@@ -1 +1,2 @@", " a", "+b"), f("ax"))).message).toMatch(/end of the file/);
    expect(conflict(apply(diff("f", "@@ -1 +1,2 @@", "+b", " a"), f("xa"))).message).toMatch(/start of the file/);
    expect(applied(diff("f", "@@ -1 +1,2 @@", " a", "+b"), f("axa"))).toEqual(f("axab"));
  });

  it("never guesses for an insert with no context", () => {
    expect(conflict(apply(diff("f", "@@ -2,0 +3 @@", "+x"), f("abc"))).message).toMatch(/no context/);
    expect(applied(diff("f", "@@ -1 +1 @@", "-b", "+B"), f("abc"))).toEqual(f("aBc"));
  });

  it("stops at two hunks that change one line", () => {
    expect(conflict(apply(diff("f", ...CHANGE, ...CHANGE), f("abc"))).message).toMatch(/hunk 2: overlaps/);
  });

  it("keeps the file's CRLF and BOM", () => {
    const patch = diff("f", "@@ -1,2 +1,2 @@", "-a: 1", "+a: 9", " b: 2");
    expect(applied(patch, { f: "\ufeffa: 1\r\nb: 2\r\n" })).toEqual({ f: "\ufeffa: 9\r\nb: 2\r\n" });
  });

  it("overlooks a final newline that was added, but only at the end", () => {
    const patch = diff("f", ...CHANGE, "\\ No newline at end of file");
    expect(applied(patch, f("abc"))).toEqual(f("aBc"));
    expect(apply(patch, f("abcd")).verdict).toBe("conflict");
  });
});

describe("a change that is already there", () => {
  it.each([
    ["an append", diff("f", "@@ -1 +1,2 @@", " a", "+b"), f("ab")],
    ["a prepend", diff("f", "@@ -1 +1,2 @@", "+a", " b"), f("ab")],
    ["an insert that repeats its context", diff("f", "@@ -1,2 +1,4 @@", " a", "+b", "+a", " b"), f("abab")],
    ["a replacement", diff("f", ...CHANGE), f("xaBc")],
    ["a new file", creation("f"), { f: "new\n" }],
  ])("is not made twice: %s", (_, patch, files) => {
    expect(apply(patch, files)).toMatchObject({ verdict: "upstream", tree: treeOf(files) });
  });

  it("leaves the patch, which keeps its preamble and the rest", () => {
    const result = carried(apply(`Why.\n${diff("f", ...CHANGE)}${creation("g")}`, f("aBc")));
    expect(result).toMatchObject({ verdict: "merged", reasons: ["f: upstream already has hunk 1"] });
    expect(result.rewritten?.toString()).toMatch(/^Why.\ndiff --git a\/g b\/g\n/);
  });
});

describe("whole files", () => {
  const deletion = lines("--- a/f", "+++ /dev/null", "@@ -1 +0,0 @@", "-a");
  it.each([
    ["a new file that exists", creation("f"), f("a"), /already exists/],
    ["deleting a file that has grown", deletion, f("ab"), /other content/],
    ["deleting a file that is missing", deletion, {}, /does not exist/],
    ["changing a file that is missing", diff("f", ...CHANGE), { ff: "" }, /does not exist \(nearest: ff\)/],
  ])("stops at %s", (_, patch, files, message) => {
    const result = conflict(apply(patch, files));
    expect(result.message).toMatch(message);
    expect(hasConflictMarkers(result.marked.get("f")?.data ?? Buffer.alloc(0))).toBe(true);
  });

  it("takes no Markdown underline for a marker", () => {
    expect(hasConflictMarkers(Buffer.from("Install\n=======\n"))).toBe(false);
  });
});

describe("paths from outside the package", () => {
  const chart = { "Chart.yaml": "name: shop\n", "templates/d.yaml": lines(..."abc") };
  const withSubchart = { ...chart, "charts/db/templates/d.yaml": lines(..."abc") };

  it("are recognised, and only the headers are rewritten", () => {
    const patch = (path: string) => `Why.\ndiff --git a/${path} b/${path}\n${diff(path, ...CHANGE)}# The end.\n`;
    const result = carried(apply(patch("packages/system/x/templates/d.yaml"), withSubchart));
    expect(result).toMatchObject({ verdict: "applied", rerooted: "packages/system/x" });
    expect(result.rewritten?.toString()).toBe(patch("templates/d.yaml"));
  });

  it("are not looked for in a subchart's own path", () => {
    const result = carried(apply(diff("charts/db/templates/d.yaml", ...CHANGE), withSubchart));
    expect(result.rerooted).toBeUndefined();
    expect(textsOf(result.tree)["templates/d.yaml"]).toBe(chart["templates/d.yaml"]);
  });

  it("never move a subchart's patch to its parent", () => {
    const patch = diff("charts/db/templates/d.yaml", ...CHANGE);
    expect(apply(patch, { ...chart, "charts/db/Chart.yaml": "" }).verdict).toBe("conflict");
    expect(apply(patch, { ...chart, "Chart.yaml": "dependencies:\n- name: db\n" }).verdict).toBe("conflict");
    expect(carryPatch(patchOf(patch), treeOf(withSubchart), treeOf(chart)).result.verdict).toBe("conflict");
  });

  it("are an error where two readings fit", () => {
    const error = refusal(diff("vendor/x/charts/db/templates/d.yaml", ...CHANGE), withSubchart);
    expect(error.message).toMatch(/charts\/db\/templates\/d.yaml or templates\/d.yaml/);
  });

  it.each([
    ["vendor/web/files/x", "files/x"],
    ["charts/shop/templates/x", "templates/x"],
    ["packages/system/other/templates/x", "templates/x"],
    ["templates/extra/x", "templates/extra/x"],
    ["files/x", "files/x"],
    ["charts/db/templates/x", "charts/db/templates/x"],
  ])("put the new file %s at %s", (written, meant) => {
    expect(applied(creation(written), withSubchart)).toEqual({ ...withSubchart, [meant]: "new\n" });
  });

  it("are an error for a new file with two likely homes, unless the patch says which", () => {
    expect(refusal(creation("docs/templates/x"), chart).code).toBe("ambiguous-patch");
    const after = { ...chart, "docs/templates/x": "new\n" };
    expect(applied(createPatch(treeOf(chart), treeOf(after)), chart)).toEqual(after);
  });
});
