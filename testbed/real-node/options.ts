import { parseArgs } from "node:util";
import { KubegraftError } from "../../src/base/errors.ts";
import { POINTS } from "./points/index.ts";
import type { Point } from "./points/point.ts";

/** Parses the command line, `[--keep] [POINT...]`. */
export function readOptions(): { keep: boolean; points: Point[] } {
  const { positionals: names, values } = parseArgs({ strict: false });
  const known = POINTS.map(({ name }) => name);
  const { keep, ...otherFlags } = values;
  const [unknown] = [...Object.keys(otherFlags), ...names.filter((name) => !known.includes(name))];
  if (unknown !== undefined) {
    throw new KubegraftError("usage", `"${unknown}" is neither --keep nor a point`, {
      hint: `The points are ${known.join(", ")}.`,
    });
  }
  return { keep: keep === true, points: POINTS.filter(({ name }) => names.length === 0 || names.includes(name)) };
}
