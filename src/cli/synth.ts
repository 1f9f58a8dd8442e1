// The process that an `App` starts when something other than kubegraft runs it, such as `cdk8s synth`. Constructs are
// synchronous and rendering is not, so the work happens here. It changes nothing in the project.

import { resolve } from "node:path";
import { asUserError, describeError, UsageError } from "../base/errors.ts";
import { describeNotice, type Notify } from "../base/notice.ts";
import type { TreeFile } from "../base/tree.ts";
import { encodeMessage } from "../constructs/app-protocol.ts";
import { type Project, readProject } from "../project/project.ts";
import { appInput } from "../render/app/edits.ts";
import type { Attempt } from "../render/attempt.ts";
import { Drafter } from "../render/drafts.ts";
import { RenderedCluster } from "../render/output/rendered-cluster.ts";
import { Renderer, renderPlatform } from "../render/platform.ts";
import { isInside, writeTree } from "../system/files.ts";

const notify: Notify = (notice) => console.error(describeNotice(notice));

/** Prints the first cluster's packages, for the app to build on. */
async function load(project: Project): Promise<void> {
  const attempt = new Renderer(project, {}).attempts(new Set())[0] as Attempt;
  const { drafts } = await new Drafter(attempt).draft();
  for (const error of attempt.failures.values()) throw error;
  process.stdout.write(encodeMessage(appInput(attempt, drafts)));
}

/** Writes what `rendered/` would hold into another folder. */
async function write(project: Project, outdir: string): Promise<void> {
  if (isInside(resolve(project.root, "rendered"), outdir) || isInside(outdir, project.root)) {
    throw new UsageError("unsafe-outdir", `${outdir} holds committed files`, {
      hint: "Point `output` in cdk8s.yaml at an ignored folder.",
    });
  }
  const { changes, failures, notices } = await renderPlatform(project);
  notices.forEach(notify);
  for (const error of failures.values()) throw error;
  const files = new Map<string, TreeFile>();
  const inside = (path: string): string => path.slice("rendered/".length);
  for (const folder of project.clusters.flatMap(({ name }) => new RenderedCluster(project.root, name).folders))
    for (const [path, data] of folder.ownFiles)
      files.set(inside(`${folder.path}/${path}`), { data, executable: false });
  for (const [path, file] of changes) {
    if (file) files.set(inside(path), file);
    else files.delete(inside(path));
  }
  writeTree(outdir, files);
}

async function main(root = ".", outdir?: string): Promise<void> {
  const project = await readProject(root, notify);
  await (outdir === undefined ? load(project) : write(project, resolve(outdir)));
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(describeError(asUserError(error)));
  process.exitCode = 1;
});
