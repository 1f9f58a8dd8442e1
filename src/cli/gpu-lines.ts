// The text form of what the gpu commands find.

import type { Link } from "../api/certification.ts";
import { describeDuration } from "../base/duration.ts";
import { indent, plural } from "../base/text.ts";
import type { NodeRelease } from "../gpu/commands/release.ts";
import type { CertificationReport, MeasurementRange } from "../gpu/commands/report.ts";
import type { FleetStatus, NodeStatus } from "../gpu/commands/status.ts";
import { describeLink } from "../gpu/rules/links.ts";
import { table } from "./terminal.ts";

const COUNTS = ["nodes", "passed", "failed", "inconclusive", "pending", "released", "tainted"] as const;
const WORST_FIRST = ["failed", "inconclusive", "unmanaged", "pending", "released", "passed"];
const LOG_LINES = 20;

/** Without `all`, nodes that passed and are not overdue are only counted. */
export function statusLines({ policies, nodes, links, certifications }: FleetStatus, all: boolean): string[] {
  const shown = nodes
    .filter(({ state, overdue }) => all || state !== "passed" || overdue)
    .sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
  return paragraphs(
    policies.length === 0 ? ["There is no GpuReadinessPolicy."] : [],
    headed(
      ["policy", "mode", ...COUNTS],
      policies.map((policy) => [policy.name, policy.mode, ...COUNTS.map((count) => `${policy[count] ?? "-"}`)]),
    ),
    headed(["node", "state", "tainted", "since", "why"], shown.map(nodeRow)),
    links.map(linkLine),
    certifications.map(({ name, phase, message }) => `${name}: ${phase}. ${message}`.trimEnd()),
    policies.flatMap(({ name, warnings }) => warnings.map((warning) => `warning: ${name}: ${warning}`)),
    ...shown.map(logLines),
  );
}

export function reportLines({
  name,
  phase,
  message,
  rounds = 0,
  runs = 0,
  checks,
  nodes = [],
  links = [],
}: CertificationReport): string[] {
  return paragraphs(
    [`${name}: ${phase} after ${plural(rounds, "round")} and ${plural(runs, "run")}. ${message ?? ""}`.trimEnd()],
    headed(
      ["check", "runs", "passed", "measured"],
      checks.map((check) => [check.name, `${check.runs}`, `${check.passed}`, headline(check.figures)]),
    ),
    headed(
      ["node", "result", "why"],
      nodes.flatMap((node) => (node.result && node.result !== "Passed" ? [[node.name, node.result, why(node)]] : [])),
    ),
    links.map(linkLine),
  );
}

export function releaseLine({ node, outcome, cordoned }: NodeRelease): string {
  const said = outcome === "released" ? "released" : "nothing to release";
  return `${node}: ${said}${cordoned ? "; it is still cordoned" : ""}`;
}

export function paragraphs(...blocks: readonly string[][]): string[] {
  return blocks.filter(({ length }) => length > 0).flatMap((block, index) => (index > 0 ? ["", ...block] : block));
}

function nodeRow(node: NodeStatus): string[] {
  const { name, state, tainted, since, waiting, overdue } = node;
  const age = since === undefined ? "-" : describeDuration(Date.now() - Date.parse(since));
  const wait = (waiting ?? overdue) && ` ${overdue ? "Overdue" : "Due"}. ${waiting ?? ""}`.trimEnd();
  return [name, state, tainted ? "yes" : "no", age, why(node) + (wait || "")];
}

function why({ check, message = "", run }: Pick<NodeStatus, "check" | "message" | "run">): string {
  return `${check ? `${check}: ` : ""}${message}${run ? ` (CheckRun ${run})` : ""}`;
}

function linkLine(link: Link): string {
  return `Link fault: ${link.check} fails ${describeLink(link)} (CheckRun ${link.run})`;
}

function logLines({ name, failureLog }: NodeStatus): string[] {
  if (!failureLog) return [];
  const { pod, node, exitCode, reason, tail = "(the log could not be opened)" } = failureLog;
  const lines = tail.trimEnd().split("\n").slice(-LOG_LINES);
  return [
    `${name}: the end of the log of ${pod} on ${node} (${reason}, exit code ${exitCode})`,
    indent(lines.join("\n")),
  ];
}

/** Shows one statistic for each metric. The JSON output has all of them. */
function headline(figures: readonly MeasurementRange[]): string {
  return figures
    .filter(({ name }) => /\.(largestSize|last)$/.test(name))
    .map(({ name, lowest, highest, unit = "" }) =>
      `${name} ${[...new Set([lowest, highest])].join(" to ")} ${unit}`.trimEnd(),
    )
    .join(", ");
}

function headed(titles: readonly string[], rows: readonly string[][]): string[] {
  return rows.length === 0 ? [] : table([titles.map((title) => title.toUpperCase()), ...rows]);
}
