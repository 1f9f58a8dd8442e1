import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { KubegraftError } from "../../../src/base/errors.ts";
import { changedPaths, type Tree } from "../../../src/base/tree.ts";
import { applyDelta } from "../../../src/patch/format/binary.ts";
import { applyPatch, carryPatch, createPatch, hasConflictMarkers, mergeTrees } from "../../../src/patch/index.ts";
import { GONE, matchLines } from "../../../src/patch/text/match.ts";
import { readTree, removeFolder, writeTree } from "../../../src/system/files.ts";
import { tempFolder, textsOf, treeOf } from "../../support/folders.ts";
import { seeded } from "../../support/fuzz.ts";
import { isInstalled } from "../../support/readers.ts";
import { carried, carryAndCheck, lines, patchOf } from "./support.ts";

const runs = (numRuns: number) => seeded(20240601, numRuns);
const LABELS = { ours: "ours", base: "base", theirs: "theirs" };

const PLAIN = ["a\n", "a\n", "a\n", "b\n", "\n", "k:\n", "  k: 1\n", "- x\n", "{{ if x }}\n", "{{ end }}\n", "---\n"];
const AWKWARD = [
  "a\r\n",
  "\r\n",
  "a",
  "\r",
  "\xef\xbb\xbf",
  "\xff\xa0\n",
  "-- a\n",
  "++ b\n",
  "@@ -1 +1 @@\n",
  "\\ x\n",
];
const PATHS = ["a.yaml", "t/a.yaml", "x/t/a.yaml", "a/b", "with space.txt", 'é"\\.md'];

/** Generates three lists of pieces: a base, and two lightly edited copies of it. */
function versions(pieces: string[]) {
  const piece = fc.constantFrom(...pieces);
  const splices = fc.array(fc.tuple(fc.nat(40), fc.nat(2), fc.array(piece, { maxLength: 3 })), { maxLength: 3 });
  return fc
    .tuple(fc.array(piece, { maxLength: 40, size: "max" }), splices, splices)
    .map(([base, ...sides]) =>
      [[], ...sides].map((edits) =>
        edits.reduce((text, [at, count, added]) => text.toSpliced(at % (text.length + 1), count, ...added), base),
      ),
    );
}

function trees(pieces: string[]): fc.Arbitrary<[Tree, Tree, Tree]> {
  const places = fc.array(fc.option(fc.tuple(fc.constantFrom(0, 0, 0, 0, 1), fc.boolean())), {
    minLength: 3,
    maxLength: 3,
  });
  return fc
    .array(fc.tuple(fc.nat(PATHS.length), versions(pieces), places), { minLength: 1, maxLength: 3 })
    .map((files) => {
      const tree = (side: number): Tree =>
        new Map(
          files.flatMap(([name, texts, where]) => {
            const [renamed, executable] = where[side] ?? [];
            if (renamed === undefined || executable === undefined) return [];
            const data = Buffer.from(texts[side]?.join("") ?? "", "latin1");
            return [[PATHS[(name + renamed) % PATHS.length] ?? "", { data, executable }]];
          }),
        );
      return [tree(0), tree(1), tree(2)];
    });
}

const differing = (pieces: string[]) =>
  trees(pieces).filter(([before, after]) => changedPaths(before, after).length > 0);
const ANY = differing([...PLAIN, ...PLAIN, ...AWKWARD, "\0"]);
const TEXT = differing([...PLAIN, ...AWKWARD]);

describe("a created patch", () => {
  it("applies exactly", () => {
    fc.assert(
      fc.property(fc.oneof(ANY, TEXT), ([before, after]) => {
        const result = applyPatch(patchOf(createPatch(before, after)), before);
        expect(result).toEqual({ verdict: "applied", tree: after, reasons: [] });
      }),
      runs(1000),
    );
  });

  it("needs no blob id to find its places among repeated lines", () => {
    fc.assert(
      fc.property(versions(["a\n", "a\n", "b\n"]), ([base = [], ours = []]) => {
        fc.pre(base.join("") !== ours.join(""));
        const [before, after] = [treeOf({ f: base.join("") }), treeOf({ f: ours.join("") })];
        const patch = createPatch(before, after)
          .toString()
          .replace(/^index .*\n/m, "");
        expect(applyPatch(patchOf(patch), before)).toEqual({ verdict: "applied", tree: after, reasons: [] });
      }),
      runs(1000),
    );
  });

  it("finds its places in a long text that repeats itself throughout", () => {
    const text = (word: string) => `a\n${word}\n${"a\n".repeat(30)}`.repeat(300);
    const [before, after] = [treeOf({ f: text("old") }), treeOf({ f: text("new") })];
    const patch = createPatch(before, after)
      .toString()
      .replace(/^index .*\n/m, "");
    expect(textsOf(carried(applyPatch(patchOf(patch), before)).tree)).toEqual(textsOf(after));
  });

  it.for([
    ["git", ["apply", "--whitespace=nowarn"], ANY],
    ["patch", ["-p1", "--binary", "--force", "--fuzz=0", "--no-backup-if-mismatch"], TEXT],
  ])("gives the same tree through %s", ([program, flags, arbitrary], { skip }) => {
    skip(!isInstalled(program), `${program} is not installed`);
    const folder = tempFolder();
    fc.assert(
      fc.property(arbitrary, ([before, after]) => {
        removeFolder(folder);
        writeTree(folder, before);
        execFileSync(program, flags, { cwd: folder, input: createPatch(before, after, "Why."), stdio: "pipe" });
        expect(readTree(folder)).toEqual(after);
      }),
      runs(100),
    );
  });
});

it("reads the binary deltas that git writes", () => {
  const data = Buffer.from(Array.from({ length: 4000 }, (_, at) => (at * at) % 251));
  const [before, after] = [data, Buffer.concat([data, Buffer.from("more")])].map(
    (bytes): Tree => new Map([["logo.png", { data: bytes, executable: false }]]),
  ) as [Tree, Tree];
  const cwd = tempFolder();
  const git = (...flags: string[]) => execFileSync("git", flags, { cwd, stdio: "pipe" });
  git("init");
  writeTree(cwd, before);
  git("add", ".");
  writeTree(cwd, after);
  const patch = git("diff", "--binary");
  expect(patch.toString()).toMatch(/^delta /m);
  expect(carried(applyPatch(patchOf(patch), before)).tree).toEqual(after);
});

it.each([
  ["a size with no end", [0, ...Array(200).fill(0x80)]],
  ["a copy from beyond the file", [0, 1, 0x91, 5, 1]],
])("finds no use for a binary delta with %s", (_, bytes) => {
  expect(applyDelta(Buffer.alloc(0), Buffer.from(bytes))).toBeUndefined();
});

describe("a merge", () => {
  it("keeps every line that either side added, and none that either removed", () => {
    const fate = fc.constantFrom("keep", "keep", "keep", "keep", "remove", "replace", "insert", "shared insert");
    let clean = 0;
    fc.assert(
      fc.property(fc.array(fc.tuple(fate, fate, fc.nat(2)), { maxLength: 12 }), (fates) => {
        const side = (name: string, which?: 0 | 1) =>
          fates.flatMap((row, n) => {
            const line = (key: string, value = "old") => `${"  ".repeat(row[2])}${key}${n}: ${value}`;
            return {
              keep: [line("key")],
              remove: [],
              replace: [line("key", name)],
              insert: [line("key"), line(name)],
              "shared insert": [line("key"), line("both")],
            }[which === undefined ? "keep" : row[which]];
          });
        const [base, ours, theirs] = [side("base"), side("ours", 0), side("theirs", 1)];
        const tree = (rows: string[]) => treeOf({ "f.yaml": lines(...rows) });
        const result = mergeTrees(tree(base), tree(ours), tree(theirs), LABELS);
        if (result.conflicts.length > 0) return;
        clean++;
        const wanted = [...new Set([...ours, ...theirs])].filter(
          (line) => !base.includes(line) || (ours.includes(line) && theirs.includes(line)),
        );
        expect(textsOf(result.tree)["f.yaml"]?.split("\n").slice(0, -1).sort()).toEqual(wanted.sort());
      }),
      runs(2000),
    );
    expect(clean).toBeGreaterThan(500);
  });

  it("leaves a patch that a second carry does not change, or markers in every file that it names", () => {
    fc.assert(
      fc.property(fc.oneof(TEXT, differing(PLAIN)), ([before, ours, after]) => {
        const result = carryAndCheck(patchOf(createPatch(before, ours)), before, after);
        if (result.verdict !== "conflict") return;
        const marked = [...result.marked].filter(([, { data }]) => hasConflictMarkers(data)).map(([path]) => path);
        expect(marked.sort()).toEqual(result.paths.toSorted());
      }),
      runs(1500),
    );
  });
});

it("meets a damaged patch with a verdict or an error that has a line", () => {
  const junk = fc.constantFrom("", "\n", "@@", "--- ", "+++ ", "\\", '"', "9999999999", " ", "/", "*** ", "\r", "\0");
  fc.assert(
    fc.property(
      ANY,
      fc.array(fc.tuple(fc.nat(), fc.nat(30), junk), { minLength: 1, maxLength: 4 }),
      ([before, ours, after], cuts) => {
        const text = cuts.reduce(
          (patch, [at, count, added]) =>
            patch.slice(0, at % (patch.length + 1)) + added + patch.slice((at % (patch.length + 1)) + count),
          createPatch(before, ours).toString("latin1"),
        );
        try {
          carryPatch(patchOf(Buffer.from(text, "latin1")), before, after);
        } catch (error) {
          if (!(error instanceof KubegraftError)) throw error;
          expect(error.place).toMatch(/^patches\/web\/fix.diff:\d+$/);
        }
      },
    ),
    runs(2000),
  );
});

describe("texts with too many differences for Myers' algorithm", () => {
  it.each([
    ["unique runs", (at: number) => `${Math.floor(Math.abs(Math.sin(at)) * 1e6) % 7}\n`],
    ["nothing unique", (at: number) => `${at % 7}\n`],
  ])("still match nearly all lines, given %s", (_, lineAt) => {
    const before = Array.from({ length: 20_000 }, (_, at) => lineAt(at));
    const after = before.filter((_, at) => at % 20 !== 10);
    const pairs = [...matchLines(before, after).entries()].filter(([, image]) => image !== GONE);
    expect(pairs.every(([at, image], n) => before[at] === after[image] && image > (pairs[n - 1]?.[1] ?? -1))).toBe(
      true,
    );
    expect(pairs.length).toBeGreaterThan(0.99 * after.length);
  });
});
