import { chmodSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { readTree } from "../../../src/system/files.ts";
import { tempFolder } from "../../support/folders.ts";
import { gitRepository } from "../../support/git.ts";
import { manifests, object } from "../../support/manifests.ts";
import { localProject, type TestProject } from "../../support/project.ts";
import { exec, isInstalled } from "../../support/readers.ts";

const LINES = Array.from({ length: 20 }, (_, n) => `line ${n}.\n`).join("");
const UPSTREAM = {
  ...manifests(object("ConfigMap", "c", { data: { colour: "red" } })),
  "notes.txt": LINES,
  "old.txt": "old\n",
};

async function vendored() {
  const project = localProject({ a: UPSTREAM });
  await project.ok("update");
  return project;
}

async function save(project: TestProject, name: string, from: string, to: string) {
  project.edit("vendor/a/notes.txt", from, to);
  await project.ok("patch", "save", "a", name);
}

/** Asserts that the patches alone reproduce what is vendored. */
async function expectReproducible(project: TestProject) {
  const [tree, before] = [readTree(project.path("vendor/a")), project.committable()];
  project.remove("vendor");
  await project.ok("update", "--locked");
  expect(readTree(project.path("vendor/a"))).toEqual(tree);
  expect(project.committable()).toEqual(before);
}

describe("patch save", () => {
  it("writes a patch that git and GNU patch accept, and renders it", async () => {
    const project = await vendored();
    project.edit("vendor/a/all.yaml", "red", "blue");
    project.write({ "vendor/a/sub/new.txt": "no newline" });
    project.remove("vendor/a/old.txt");
    await project.ok("patch", "save", "a", "mine");
    expect(project.object("ConfigMap", "c").data.colour).toBe("blue");

    const patch = project.path("patches/a/mine.diff");
    for (const [program, ...args] of [
      ["git", "apply", patch],
      ["patch", "-p1", "-i", patch],
    ].filter(([name]) => isInstalled(name))) {
      const folder = tempFolder(UPSTREAM);
      exec(program, args, folder);
      expect(readTree(folder)).toEqual(readTree(project.path("vendor/a")));
    }
    await expectReproducible(project);
    expect(await project.refuses(1, "patch", "save", "a", "again")).toContain("no edits");
  });

  it.each(["the cache", "git", "the source"])("learns an edited file's old text from %s alone", async (from) => {
    const project = await vendored();
    if (from === "git") gitRepository(project.root).commit({});
    if (from !== "the cache") project.emptyCache();
    if (from !== "the source") project.remove("upstream");
    await save(project, "p", "line 3.", "three");
    expect(project.read("patches/a/p.diff")).toContain("-line 3.\n+three\n");
  });

  it("adds to an existing patch, or slips a new one in, in the middle of a series", async () => {
    const project = await vendored();
    await save(project, "10-first", "line 3.", "three");
    await save(project, "30-last", "line 5.", "five");
    await save(project, "10-first", "line 15.", "fifteen");
    await save(project, "20-middle", "line 4.", "four");
    expect(project.read("patches/a/10-first.diff").match(/^\+\w+$/gm)).toEqual(["+three", "+fifteen"]);
    expect(project.read("patches/a/20-middle.diff").match(/^\+\w+$/gm)).toEqual(["+four"]);
    await expectReproducible(project);

    project.edit("vendor/a/notes.txt", "five", "FIVE");
    expect(await project.refuses(1, "patch", "save", "a", "05-early")).toContain("sorts after 30-last.diff");
  });

  it("keeps both an edit in vendor/ and one made by hand in a patch file", async () => {
    const project = await vendored();
    await save(project, "a", "line 3.", "three");
    project.edit("patches/a/a.diff", "+three", "+THREE");
    project.edit("vendor/a/all.yaml", "red", "blue");
    await project.ok("patch", "save", "a", "b");
    expect(project.read("vendor/a/notes.txt")).toContain("THREE");
    expect(project.read("patches/a/b.diff")).not.toContain("notes.txt");
    await expectReproducible(project);
  });

  it("leaves an editor's files out", async () => {
    const project = await vendored();
    project.write({ "vendor/a/.notes.txt.swp": "x", "vendor/a/notes.txt~": "x" });
    await save(project, "p", "line 3.", "three");
    expect(project.read("patches/a/p.diff").match(/^diff .*/gm)).toEqual(["diff --git a/notes.txt b/notes.txt"]);
  });

  it("refuses a name that is a path, and conflict markers", async () => {
    const project = await vendored();
    project.write({ "vendor/a/notes.txt": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n" });
    await project.refuses(2, "patch", "save", "a", "../b/x");
    expect(await project.refuses(1, "patch", "save", "a", "x")).toContain("conflict markers");
  });
});

describe("a series", () => {
  async function series() {
    const project = await vendored();
    await save(project, "1", "line 3.", "three");
    await save(project, "2", "line 4.", "four");
    await save(project, "3", "four", "FOUR");
    return project;
  }

  it("is listed in order, with what is not applied or saved", async () => {
    const project = await series();
    project.edit("patches/a/3.diff", "+FOUR", "+4");
    project.write({ "patches/a/x.yaml": "", "vendor/a/new.txt": "" });
    expect((await project.json("patch", "list")).packages).toMatchObject([
      {
        patches: [
          { name: "1.diff", applied: true, files: [{ path: "notes.txt", added: 1, removed: 1 }] },
          { name: "2.diff", applied: true },
          { name: "3.diff", applied: false },
          { name: "x.yaml", type: "object" },
        ],
        unsavedEdits: ["new.txt"],
      },
    ]);
  });

  it("can be edited at its start, without the later patches in view", async () => {
    const project = await series();
    const { folder } = await project.json("patch", "edit", "a", "1");
    expect(project.read(`${folder}/notes.txt`)).toBe(LINES.replace("line 3.", "three"));
    project.edit(`${folder}/notes.txt`, "three", "drei");
    expect(await project.refuses(1, "patch", "edit", "a", "2")).toContain("1.diff is being edited");
    await project.ok("patch", "edit", "a", "--continue");
    expect(project.read("vendor/a/notes.txt")).toBe(LINES.replace("line 3.", "drei").replace("line 4.", "FOUR"));
    await expectReproducible(project);
  });

  it("keeps the edited files when a later patch no longer fits them", async () => {
    const project = await series();
    const { folder } = await project.json("patch", "edit", "a", "2.diff");
    project.edit(`${folder}/notes.txt`, "four", "vier");
    expect(await project.refuses(1, "patch", "save", "a", "2")).toContain("3.diff");
    expect(project.read(`${folder}/notes.txt`)).toContain("vier");
    await project.ok("patch", "edit", "a", "--abort");
    expect(project.has(folder)).toBe(false);
  });

  it("follows a patch that was edited or deleted by hand under a later one", async () => {
    const project = await series();
    project.edit("patches/a/1.diff", "+three", "+drei");
    await project.ok("update");
    expect(project.read("vendor/a/notes.txt")).toBe(LINES.replace("line 3.", "drei").replace("line 4.", "FOUR"));
    project.remove("patches/a/1.diff");
    expect((await project.ok("update", "a")).stderr).toContain("patches/a/1.diff is gone");
    expect(project.read("vendor/a/notes.txt")).toBe(LINES.replace("line 4.", "FOUR"));
    await expectReproducible(project);
  });

  it("loses a dropped patch, unless a later one builds on it", async () => {
    const project = await series();
    expect(await project.refuses(1, "patch", "drop", "a", "2")).toContain("3.diff");
    expect(await project.refuses(2, "patch", "drop", "a", "7")).toContain("no text patch");
    await project.ok("patch", "drop", "a", "1");
    expect(project.read("vendor/a/notes.txt")).toBe(LINES.replace("line 4.", "FOUR"));
    await expectReproducible(project);

    project.write({ "patches/a/junk.diff": "not a patch\n" });
    await project.ok("patch", "drop", "a", "junk");
    expect(Object.keys(project.files("patches/a"))).toEqual(["2.diff", "3.diff"]);
  });
});

describe("adopt", () => {
  it.each(["legacy/a", "vendor/a"])("reproduces a hand-edited copy in %s byte for byte", async (folder) => {
    const project = localProject({ a: UPSTREAM });
    project.replace(folder, {
      "all.yaml": UPSTREAM["all.yaml"].replace("red", "blue"),
      "notes.txt": LINES.replaceAll("\n", "\r\n"),
      "run.sh": "",
      ".gitignore": "*.bak\n",
    });
    writeFileSync(project.path(`${folder}/logo.png`), Buffer.from([0x89, 0, 0xff, 10, 13]));
    chmodSync(project.path(`${folder}/run.sh`), 0o755);
    const copy = readTree(project.path(folder));

    await project.ok("adopt", "a", folder);
    expect(readTree(project.path("vendor/a"))).toEqual(copy);
    expect(project.object("ConfigMap", "c").data.colour).toBe("blue");
    await expectReproducible(project);
  });

  it("warns when the copy undoes a patch", async () => {
    const project = await vendored();
    await save(project, "1", "line 3.", "three");
    expect((await project.ok("adopt", "a", "upstream/a")).stderr).toContain("lacks the change of patches/a/1.diff");
  });

  it("writes no patch for a copy that equals upstream, and refuses an unrelated folder", async () => {
    const project = localProject({ a: UPSTREAM });
    expect(await project.refuses(2, "adopt", "a", "upstream")).toContain("no file in common");
    expect((await project.ok("adopt", "a", "upstream/a")).stdout).toContain("needs no new patch");
    expect(project.has("patches")).toBe(false);
  });
});

it("a new message keeps the line by which a patch wins conflicts", async () => {
  const project = localProject({ a: { "c.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: one }\n" } });
  await project.ok("update", "--no-render");
  for (const [from, to, message] of [
    ["one", "two", "# This patch wins conflicts."],
    ["two", "six", "A fork."],
  ]) {
    project.edit("vendor/a/c.yaml", from, to);
    await project.ok("patch", "save", "a", "fork", "--no-render", "-m", message);
  }
  expect(project.read("patches/a/fork.diff")).toMatch(/^A fork\.\s+# This patch wins conflicts\.\n/);
});
