import { describe, expect, it } from "vitest";
import { dropPatch } from "../../../src/update/author.ts";
import { listPatches } from "../../../src/update/list.ts";
import { continueResolving, startResolving } from "../../../src/update/resolve.ts";
import { takeSide } from "../../../src/update/resolve-tools.ts";
import { helmRepository } from "../../support/archives.ts";
import { serveFiles } from "../../support/http.ts";
import { localProject, TestProject } from "../../support/project.ts";
import { inProcess, NO_RENDER } from "./in-process.ts";

const text = (first: string, last = "same") => `${first}\n${"abcdefghi".split("").join("\n")}\n${last}\n`;

/** A chart on 1.0.0, with the patch `fix` that makes `a.txt` read `patched`. */
async function backported(versions: Record<string, string>, patched = text("fixed")) {
  const charts = Object.entries(versions).map(([version, a]) => ({ name: "web", version, files: { "a.txt": a } }));
  const { url } = await serveFiles(helmRepository(charts));
  const project = new TestProject({ packages: { web: { source: { helm: url, chart: "web", version: "1.0.0" } } } });
  const kubegraft = inProcess(project);
  await kubegraft.update();
  await kubegraft.save("fix", { "a.txt": patched });
  const moveTo = async (version: string) => {
    project.reconfigure((config) => Object.assign(config.packages.web.source, { version }));
    return { ...(await kubegraft.update()), text: project.read("vendor/web/a.txt") };
  };
  return { project, kubegraft, moveTo };
}

const FIXED_UPSTREAM = { "1.0.0": text("broken"), "1.1.0": text("fixed") };

describe("a retired patch", () => {
  it("comes back as it was, many versions later, and is quiet until then", async () => {
    const later = { "2.0.0": text("reworked"), "3.0.0": text("reworked again") };
    const { project, moveTo } = await backported({ ...FIXED_UPSTREAM, ...later });
    const start = project.committable();
    for (const version of ["1.1.0", "3.0.0", "2.0.0"])
      expect(await moveTo(version)).toMatchObject({ status: "updated", said: expect.not.stringContaining("warning") });
    expect(project.has("patches/web")).toBe(false);
    project.remove("vendor");
    expect((await moveTo("1.0.0")).said).toContain("brought back patches/web/fix.diff, which 1.1.0 had retired");
    expect(project.committable()).toEqual(start);
  });

  it("stays retired on an older version that has the change", async () => {
    const { moveTo } = await backported({ ...FIXED_UPSTREAM, "2.0.0": text("fixed", "new") });
    await moveTo("2.0.0");
    expect(await moveTo("1.1.0")).toMatchObject({ patches: [], text: text("fixed") });
    expect((await moveTo("1.0.0")).text).toBe(text("fixed"));
  });

  it("stops the update where it does not fit, and can be resolved", async () => {
    const { project, kubegraft, moveTo } = await backported({ ...FIXED_UPSTREAM, "0.9.0": text("worse") });
    await moveTo("1.1.0");
    expect((await moveTo("0.9.0")).error?.message).toContain("goes back past 1.1.0");
    await kubegraft.run(async (opened) => {
      await startResolving(opened, "web", NO_RENDER);
      takeSide(opened, "web", "patch", []);
      await continueResolving(opened, "web", NO_RENDER);
    });
    expect(project.read("vendor/web/a.txt")).toBe(text("fixed"));
    expect(Object.keys(project.files("patches"))).toEqual(["web/fix.diff"]);
  });

  it("is only named, once, when a later version undoes it", async () => {
    const { moveTo } = await backported({ ...FIXED_UPSTREAM, "2.0.0": text("broken"), "3.0.0": text("broken", "x") });
    await moveTo("1.1.0");
    expect(await moveTo("2.0.0")).toMatchObject({ text: text("broken"), said: expect.stringContaining("undoes") });
    expect((await moveTo("3.0.0")).said).not.toContain("undoes");
  });

  it("comes back at an upgrade if a downgrade retired it", async () => {
    const { moveTo } = await backported({ "0.9.0": text("fixed"), "1.0.0": text("broken") });
    expect((await moveTo("0.9.0")).patches).toMatchObject([{ verdict: "upstream" }]);
    expect((await moveTo("1.0.0")).text).toBe(text("fixed"));
  });

  it("may be the part of a patch that upstream took", async () => {
    const { project, moveTo } = await backported(FIXED_UPSTREAM, text("fixed", "mine"));
    await moveTo("1.1.0");
    expect(project.read("patches/web/fix.diff")).not.toContain("+fixed");
    expect((await moveTo("1.0.0")).text).toBe(text("fixed", "mine"));
    expect(Object.keys(project.files("patches/web"))).toEqual(["fix.diff", "fix_2.diff"]);
  });

  it("is listed, and forgotten by `patch drop`", async () => {
    const { project, kubegraft, moveTo } = await backported(FIXED_UPSTREAM);
    await moveTo("1.1.0");
    const [listed] = await kubegraft.run((opened) => listPatches(opened, undefined));
    expect(listed.retired).toMatchObject([{ name: "fix.diff", by: "1.1.0" }]);
    await kubegraft.run((opened) => dropPatch(opened, "web", "fix", NO_RENDER));
    expect(project.has("patches")).toBe(false);
    expect((await moveTo("1.0.0")).text).toBe(text("broken"));
  });

  it("of a source without versions comes back only where it fits", async () => {
    const project = localProject({ web: { "a.txt": text("broken") } });
    const kubegraft = inProcess(project);
    await kubegraft.update();
    await kubegraft.save("fix", { "a.txt": text("fixed") });
    const results = [];
    for (const first of ["fixed", "reworked", "broken"]) {
      project.write({ "upstream/web/a.txt": text(first) });
      await kubegraft.update();
      results.push(project.read("vendor/web/a.txt"));
    }
    expect(results).toEqual([text("fixed"), text("reworked"), text("fixed")]);
  });
});
