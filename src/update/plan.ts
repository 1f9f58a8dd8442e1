import { asUserError, KubegraftError } from "../base/errors.ts";
import { assertPortable } from "../base/tree.ts";
import { LOCK_FILE } from "../project/layout.ts";
import { lockedPackage, versionOf } from "../project/lock.ts";
import { readSeries } from "../project/patch-files.ts";
import type { Project } from "../project/project.ts";
import { readVendored } from "../project/vendored.ts";
import { commandLine, type RepeatedFlags } from "./command-line.ts";
import { guardUpgrade } from "./guard/guard.ts";
import { assertNoUnsavedEdits, type Upstream, type VendorMove } from "./move.ts";
import { carryVendored, conflictsIn, type PatchStep, type Resolutions } from "./series.ts";
import { fetchUpstream } from "./upstream.ts";

export type PlanOptions = RepeatedFlags;

/** The result of planning one package's update. The package moves only if there is no error. */
export interface PackagePlan {
  readonly name: string;
  readonly move?: VendorMove | undefined;
  readonly error?: KubegraftError;
  /** The patch that stopped the update, and that the user must resolve. */
  readonly stuckAt?: PatchStep | undefined;
}

/** The state of a `patch resolve` in progress, which continues with the upstream that it started with. */
export interface ResumedUpdate {
  readonly upstream: Upstream;
  readonly resolutions: Resolutions;
}

/** Fetches a package, carries its patches and guards their effect. Writes nothing. */
export async function planPackage(
  project: Project,
  name: string,
  options: PlanOptions,
  resumed?: ResumedUpdate,
): Promise<PackagePlan> {
  let move: VendorMove | undefined;
  try {
    const upstream = resumed?.upstream ?? (await fetchFor(project, name, options));
    const vendored = readVendored(project.root, name);
    const carried = carryVendored(vendored, readSeries(project.root, name), upstream.tree, resumed?.resolutions);
    move = { vendored, upstream, ...carried };

    const previous = lockedPackage(project.lock, name);
    const stays = previous ? `${name} stays on ${versionOf(previous)}.` : "Nothing was vendored.";
    const command = (words: string): string => commandLine(words, name, options);
    const resolve = `\`${command("patch resolve")}\``;
    if (!options.discardEdits) assertNoUnsavedEdits(vendored, move.tree, command("update"));
    const conflicts = conflictsIn(move.steps);
    if (conflicts.length > 0) {
      const message = conflicts.map(({ result }) => result.message).join("\n");
      const error = new KubegraftError("patch-conflict", message, { hint: `${stays} Run ${resolve}.` });
      return { name, move, stuckAt: conflicts[0], error };
    }
    assertPortable(move.tree);

    if (!options.render) return { name, move };
    const { changes, notices } = await guardUpgrade(project, move);
    const stops = changes.filter((change) => change.stops && !options.acceptEffect);
    notices.forEach(project.notify);
    for (const { message } of changes.filter((change) => !stops.includes(change)))
      project.notify({ level: "warning", package: name, message });
    if (stops.length === 0) return { name, move };

    const stuckAt = stops.find(({ step }) => step)?.step;
    const remedies = [
      ...(stuckAt ? [`Correct the patch with ${resolve}.`] : []),
      ...(stops.some(({ step }) => !step) ? [`Change or remove each value, and run \`${command("update")}\`.`] : []),
      `To go on as things are, run \`${command("update")} --accept-effect\`.`,
    ];
    const message = stops.map((change) => change.message).join("\n");
    const error = new KubegraftError("effect-changed", message, { hint: [stays, ...remedies].join(" ") });
    return { name, move, stuckAt, error };
  } catch (error) {
    return { name, move, error: asUserError(error) };
  }
}

async function fetchFor(
  project: Project,
  name: string,
  { locked, acceptChanged = false }: PlanOptions,
): Promise<Upstream> {
  const upstream = await fetchUpstream(project, name, { mode: locked ? "locked" : "newest", acceptChanged });
  if (!locked || upstream.locked.tree === lockedPackage(project.lock, name)?.tree) return upstream;
  const message = `its sources and \`prepare\` steps no longer give what ${LOCK_FILE} records`;
  throw new KubegraftError("lock-outdated", message, { hint: `Run \`kubegraft update ${name}\` without --locked.` });
}
