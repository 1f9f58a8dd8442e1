// Text that merges can still be wrong, and a value can stop working with no conflict at all. So at an upgrade, this
// guard compares what each patch and each value does to the rendered objects before and after. See docs/guard.md.

import type { KubegraftError } from "../../base/errors.ts";
import type { Notice } from "../../base/notice.ts";
import { changedPaths } from "../../base/tree.ts";
import { lockedPackage } from "../../project/lock.ts";
import type { Project } from "../../project/project.ts";
import type { VendorMove } from "../move.ts";
import type { PatchStep } from "../series.ts";
import { guardValues } from "./lost-values.ts";
import { notesNotices } from "./notes.ts";
import { guardPatches } from "./patches.ts";
import { Previewer } from "./preview.ts";

/** Something that a patch or a value no longer does as it did. */
export interface EffectChange {
  /** A whole sentence that starts with the file of the patch or value. It never holds a value. */
  readonly message: string;
  readonly stops: boolean;
  /** The patch concerned. It is absent for a value. */
  readonly step?: PatchStep;
}

export interface GuardResult {
  readonly changes: readonly EffectChange[];
  readonly notices: readonly Notice[];
  /** Why the new version did not render for the guard, if there was something to guard. */
  readonly failure: KubegraftError | undefined;
}

/** Guards one vendored package with the values of every cluster that renders it. */
export async function guardUpgrade(project: Project, move: VendorMove): Promise<GuardResult> {
  const { vendored, upstream, steps, tree } = move;
  const isUpgrade = vendored.record && upstream.locked.tree !== lockedPackage(project.lock, vendored.name)?.tree;
  const releases = project.clusters.flatMap((cluster) => cluster.releases);
  const changes = new Map<string, EffectChange>();
  const notices: Notice[] = [];
  let failure: KubegraftError | undefined;
  for (const release of releases.filter((each) => each.vendored === vendored.name)) {
    const previewer = new Previewer(project, release);
    const found = [guardPatches(previewer, steps)];
    if (isUpgrade && vendored.tree.size > 0 && changedPaths(vendored.tree, tree).length > 0) {
      found.push(guardValues(previewer, vendored.tree, tree));
      notices.push(...(await notesNotices(previewer, vendored.tree, tree)));
      const preview = steps.length + release.values.length > 0 && (await previewer.of(tree));
      if (preview instanceof Error) failure ??= preview;
    }
    for (const change of (await Promise.all(found)).flat()) changes.set(change.message, change);
  }
  return { changes: [...changes.values()], notices, failure };
}
