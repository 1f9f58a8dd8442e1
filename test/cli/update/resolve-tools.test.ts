import { describe, expect, it } from "vitest";
import { continueResolving, openConflict, startResolving } from "../../../src/update/resolve.ts";
import { mergeWithTool, pendingPatch, takeSide } from "../../../src/update/resolve-tools.ts";
import type { Side } from "../../../src/update/sides.ts";
import { gitRepository } from "../../support/git.ts";
import { manifests, object } from "../../support/manifests.ts";
import { localProject } from "../../support/project.ts";
import { inProcess, NO_RENDER } from "./in-process.ts";

const FOLDER = ".kubegraft/resolve/web";
const text = (...words: string[]) => words.map((word, at) => `${word}\n${`${at}a\n${at}b\n${at}c\n${at}d\n`}`).join("");
type Files = Record<string, string>;

async function conflicted(old: Files, patches: Record<string, Files>, next: Files) {
  const project = localProject({ web: { keep: "keep\n", ...old } });
  const kubegraft = inProcess(project);
  await kubegraft.update();
  for (const [name, files] of Object.entries(patches)) await kubegraft.save(name, files);
  project.replace("upstream/web", { keep: "keep\n", ...next });
  await kubegraft.run((opened) => startResolving(opened, "web", { ...NO_RENDER, discardEdits: true }));
  return {
    project,
    run: kubegraft.run,
    take: (side: Side, ...files: string[]) => kubegraft.run((opened) => takeSide(opened, "web", side, files)),
    status: () => kubegraft.run((opened) => openConflict(opened, "web")),
  };
}

const twoFiles = () =>
  conflicted(
    { a: text("old", "old", "old", "old"), b: "old\n", c: "old\n" },
    { 1: { a: text("mine", "mine", "mine", "old"), b: "mine\n" }, 2: { c: "mine\n" } },
    { a: text("new", "new", "old", "new"), b: "new\n", c: "new\n" },
  );

describe("in a resolve", () => {
  it("the conflicts are counted, and a side is taken for named files or for the rest", async () => {
    const { project, run, take, status } = await twoFiles();
    expect(await status()).toMatchObject({
      left: [{ file: `${FOLDER}/a`, conflicts: 2 }, { conflicts: 1 }],
      later: [{ patch: "2.diff", conflicts: 1 }],
      next: "kubegraft patch resolve web --no-render --discard-edits --continue",
    });
    await take("upstream", `${FOLDER}/b`);
    expect((await status()).left).toHaveLength(1);
    await take("patch");
    expect(project.files(FOLDER)).toMatchObject({ a: text("mine", "mine", "mine", "new"), b: "new\n" });
    expect((await run((opened) => pendingPatch(opened, "web"))).match(/^diff .*/gm)).toEqual(["diff --git a/a b/a"]);

    await expect(take("upstream")).rejects.toThrow("no file of 1.diff has conflict markers left");
    await expect(take("upstream", "../../../kubegraft.yaml")).rejects.toThrow("does not change");
    await take("upstream", "a");
    expect(project.read(`${FOLDER}/a`)).toBe(text("new", "new", "mine", "new"));
    expect(await run((opened) => continueResolving(opened, "web", NO_RENDER))).toMatchObject({
      conflict: { patch: "2.diff", later: [] },
    });
  });

  it.each([
    ["that upstream removed", "old\n", "mine\n", undefined],
    ["that is binary", "old\0", "mine\0", "new\0"],
    ["with CRLF and no final line end", "x\r\nold", "x\r\nmine", "x\r\nnew"],
    ["with a byte-order mark", "\uFEFFold\nx\n", "\uFEFFmine\nx\n", "\uFEFFnew\nx\n"],
  ])("either side of a file %s is taken byte for byte", async (_, old, mine, next) => {
    const { project, take } = await conflicted({ a: old }, { 1: { a: mine } }, next ? { a: next } : {});
    await take("upstream");
    expect(project.has(`${FOLDER}/a`) ? project.read(`${FOLDER}/a`) : undefined).toBe(next);
    await take("patch", "a");
    expect(project.read(`${FOLDER}/a`)).toBe(mine);
  });

  it("the repository's mergetool gets the three sides, and leaves no other file", async () => {
    const { project, run } = await twoFiles();
    const { git } = gitRepository(project.root);
    git("config", "merge.tool", "join");
    git("config", "mergetool.join.cmd", 'cat "$BASE" "$LOCAL" "$REMOTE" > "$MERGED"');
    git("config", "mergetool.join.trustExitCode", "true");
    expect(await run((opened) => mergeWithTool(opened, "web", ["b"]))).toBe(true);
    expect(project.files(FOLDER)).toEqual({
      a: expect.stringContaining("<<<<<<<"),
      b: "old\nmine\nnew\n",
      c: "new\n",
      keep: "keep\n",
    });
  });

  it("--preview renders the result and changes nothing, and --take goes with --continue", async () => {
    const config = (colour: string, size: string) => manifests(object("ConfigMap", "c", { data: { colour, size } }));
    const project = localProject({ web: config("red", "small") });
    const kubegraft = inProcess(project);
    await kubegraft.update({ render: true });
    await kubegraft.save("blue", config("blue", "small"));
    project.replace("upstream/web", config("green", "small"));
    const before = project.committable();
    const { stdout } = await project.ok("patch", "resolve", "web", "--take", "upstream", "--preview");
    expect(stdout).toMatch(/^\+ +colour: green$/m);
    expect(Object.values(project.files(`${FOLDER}.preview`)).join()).toContain("colour: green");
    expect(project.committable()).toEqual(before);
    await project.ok("patch", "resolve", "web", "--take", "patch", "all.yaml", "--continue");
    expect([project.object("ConfigMap", "c").data.colour, project.has(".kubegraft")]).toEqual(["blue", false]);
  });
});
