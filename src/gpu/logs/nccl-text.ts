import { logLines } from "./lines.ts";
import { namedCollective } from "./nccl-collective.ts";
import { RowReader } from "./nccl-rows.ts";
import { emptyRun, MAX_ENTRIES, type NcclRun } from "./nccl-run.ts";

// Nothing is anchored to the start of a line, so that any launcher's prefix does no harm.
const RANK = /\bRank +(\d{1,9}) +(?:Group +\d+ +)?(?:Pid +\d+ +)?on +(\S+) +device +\d+ +\[[^\][]*\] *(.*)/;
const OUT_OF_BOUNDS = /Out of bounds values *: *(\d{1,15}) +(OK|FAILED)/;
const AVERAGE = /Avg bus bandwidth *: *(\d{1,15}(?:\.\d+)?(?:e[+-]\d\d)?|-?nan|inf) *(FAILED)?/;
const INTRODUCTIONS = [/Collective test starting/, /\bnThread +\d+ +nGpus\b/, /# Using devices/];

export function readNcclText(text: string): NcclRun {
  const run = emptyRun();
  const table = new RowReader();
  const introductions = new Map<RegExp, number>();
  let mentioned: string | undefined;
  for (const line of logLines(text)) {
    if (Math.max(table.rows.length, run.devices.length, run.footers.length) > MAX_ENTRIES) break;
    table.read(line);
    readDevice(line, run);
    readFooter(line, run);
    const introduction = INTRODUCTIONS.find((pattern) => pattern.test(line));
    if (introduction) introductions.set(introduction, (introductions.get(introduction) ?? 0) + 1);
    if (line.includes("Collective test")) run.named ??= namedCollective(line);
    // The last command line before the run is the one that started it.
    else if (table.rows.length === 0) mentioned = namedCollective(line) ?? mentioned;
  }
  const { rows, columns, largestBegun } = table;
  const headers = Math.max(0, ...introductions.values());
  return { ...run, named: run.named ?? mentioned, headers, rows, columns, largestBegun };
}

function readDevice(line: string, run: NcclRun): void {
  const [, rank, host, product = ""] = RANK.exec(line) ?? [];
  if (host !== undefined) run.devices.push({ rank: Number(rank), host, product });
}

function readFooter(line: string, run: NcclRun): void {
  const bounds = OUT_OF_BOUNDS.exec(line);
  if (bounds) run.footers.push({ outOfBounds: Number(bounds[1]), ok: bounds[2] === "OK" });
  const average = AVERAGE.exec(line);
  if (average) run.average ??= Number(average[1]) || 0;
  if (average?.[2]) run.belowOwnMinimum = true;
  if (average || line.includes("Collective test concluded")) run.concluded = true;
}
