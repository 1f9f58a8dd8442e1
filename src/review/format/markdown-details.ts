import { plural } from "../../base/text.ts";
import { atMost, groupsOf } from "../collections.ts";
import type { ObjectChange, Review } from "../model.ts";
import { clip, visible } from "../phrase.ts";
import { LEVELS } from "../risks/catalogue.ts";
import { foldedLine, isOnlyChurn, objectHeading, objectLines } from "./details.ts";

/** The lines allowed for each object in each round, so that every object gets a few lines before any gets many. */
const ROUNDS = [8, 40, 200, Infinity];
const TITLE = ["", "### Details"];

/** Returns the size in bytes of the lines once they are joined. */
export function sizeOf(lines: readonly string[]): number {
  return lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
}

/** Writes one collapsed block for each package, within `room` bytes. The most important objects get the space first. */
export function detailsWithin(review: Review, room: number): { lines: string[]; complete: boolean } {
  let left = room - sizeOf(TITLE);
  const take = (size: number): boolean => {
    if (size > left) return false;
    left -= size;
    return true;
  };
  const all = groupsOf(review.changes, (change) => change.package);
  const packages = all.filter((changes) => take(sizeOf(block(changes, [], changes.length))));
  const objects = packages
    .flat()
    .filter((change) => !isOnlyChurn(change))
    .sort((a, b) => rankOf(a) - rankOf(b))
    .map((change) => ({
      change,
      all: [`@@ ${objectHeading(review, change)} @@`, ...objectLines(change)],
      shown: [] as string[],
    }));
  for (const most of ROUNDS) {
    for (const object of objects) {
      const longer = ["", ...atMost(object.all, most, (count) => `# and ${count} more lines`)];
      if (take(sizeOf(longer) - sizeOf(object.shown))) object.shown = longer;
    }
  }

  const blocks = packages.flatMap((changes) => {
    const own = objects.filter(({ change }) => change.package === changes[0].package);
    return block(
      changes,
      own.flatMap(({ shown }) => shown).slice(1),
      own.filter(({ shown }) => shown.length === 0).length,
    );
  });
  return {
    lines: blocks.length > 0 ? [...TITLE, ...blocks] : [],
    complete: packages.length === all.length && objects.every(({ all, shown }) => shown.length > all.length),
  };
}

/** Ranks a change by its gravest risk, then by its type. Lower ranks matter more to a reviewer. */
function rankOf({ risks, change }: ObjectChange): number {
  const levels = risks.map(({ level }) => LEVELS.indexOf(level));
  return Math.min(...levels, LEVELS.length + ["removed", "moved", "changed", "added"].indexOf(change));
}

/** Writes a package's block. No body line can end the fence, as each starts with a diff mark and has no line break. */
function block(
  changes: readonly [ObjectChange, ...ObjectChange[]],
  body: readonly string[],
  leftOut: number,
): string[] {
  const remarks = [
    ...(leftOut > 0 ? [`# and ${plural(leftOut, "more object")}`] : []),
    foldedLine(changes) ?? [],
  ].flat();
  const name = visible(clip(changes[0].package, 100)).replace(
    /[^\w.-]/gu,
    (character) => `&#${character.codePointAt(0)};`,
  );
  return [
    "",
    `<details><summary><code>${name}</code>: ${plural(changes.length, "object")}</summary>`,
    "",
    "```diff",
    ...body,
    ...(body.length > 0 && remarks.length > 0 ? [""] : []),
    ...remarks,
    "```",
    "",
    "</details>",
  ];
}
