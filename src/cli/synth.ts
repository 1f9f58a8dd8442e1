// The process that an `App` starts when something other than kubegraft runs it, such as `cdk8s synth`. Constructs are
// synchronous and rendering is not, so the work happens here. It changes nothing in the project.

import { resolve } from "node:path";
import { asUserError, describeError, UsageError } from "../base/errors.ts";
import { describeNotice, type Notify } from "../base/notice.ts";
import type { TreeFile } from "../base/tree.ts";
import { readProject } from "../project/project.ts";
import { RenderedCluster } from "../render/output/rendered-cluster.ts";
import { renderPlatform } from "../render/platform.ts";
import { isInside, writeTree } from "../system/files.ts";

const notify: Notify = (notice) => console.error(describeNotice(notice));

/** Writes what `rendered/` would hold into another folder. */
async function write(root: string, outdir: string): Promise<void> {
  const project = await readProject(root, notify);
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

const [root = ".", outdir = "cdk8s.out"] = process.argv.slice(2);
write(root, resolve(outdir)).catch((error) => {
  console.error(describeError(asUserError(error)));
  process.exitCode = 1;
});
