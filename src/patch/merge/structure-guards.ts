// The guards that need YAML's block structure. guards.ts has the guards that work on any text.
import { readable } from "../text/lines.ts";
import { GONE } from "../text/match.ts";
import { isContent } from "../text/syntax.ts";
import type { Who } from "./chunks.ts";
import { addedTwice, type Objection, otherThan, type ProposedMerge, type ResolvedChunk } from "./guards.ts";
import { strayChanges } from "./item-guards.ts";
import type { YamlNode } from "./yaml-node.ts";
import { type Structures, YamlStructure } from "./yaml-structure.ts";

interface Addition {
  readonly chunk: ResolvedChunk;
  /** `node` is the added node in the result, and `origin` is the same node in the side that added it. */
  readonly node: YamlNode;
  readonly origin: YamlNode;
}

export function* checkStructure(proposal: ProposedMerge, sides: Omit<Structures, "merged">): Generator<Objection> {
  const lines = proposal.merged.map(({ text }) => text);
  const structures: Structures = { ...sides, merged: new YamlStructure(lines, sides.base) };
  const [ours, theirs] = [additionsOf(proposal, structures, "ours"), additionsOf(proposal, structures, "theirs")];
  yield* duplicates(ours, theirs, structures);
  yield* addedTwice(proposal, (line) => blockAround(structures.merged, line));
  yield* orphans(ours, proposal, "ours");
  yield* orphans(theirs, proposal, "theirs");
  yield* strayChanges(proposal, structures);
  yield* lookAlikes(ours, proposal, structures);
  yield* survivors(proposal, structures);
}

/** A key that we remove must be gone from the result, wherever they have put it. */
function* survivors({ chunks }: ProposedMerge, structures: Structures): Generator<Objection> {
  for (const chunk of chunks.filter(({ ours }) => ours.length > 0)) {
    const keys = Array.from({ length: chunk.end - chunk.start }, (_, step) =>
      structures.base.at(chunk.start + step).at(-1),
    );
    const survives = ({ kind, address }: YamlNode): boolean =>
      kind === "key" && structures.ours.count(address) === 0 && structures.merged.count(address) > 0;
    const survivor = keys.find((node) => node && survives(node));
    if (survivor && chunk.problem === undefined) {
      yield {
        chunk,
        level: "displaced",
        message: `one side removes ${readable(survivor.address)} and the other moves it`,
      };
    }
  }
}

/** Lists the nodes of the result that only the side `who` has. */
function additionsOf(proposal: ProposedMerge, structures: Structures, who: Who): Addition[] {
  return proposal.chunks.flatMap((chunk) =>
    chunk.lines.flatMap((line, offset) => {
      if (line[otherThan(who)] !== GONE || chunk.problem !== undefined) return [];
      const [[node], [origin]] = [structures.merged.at(chunk.at + offset), structures[who].at(line[who])];
      return node && origin ? [{ chunk, node, origin }] : [];
    }),
  );
}

function blockAround(structure: YamlStructure, line: number): YamlNode | undefined {
  for (let at = line; at >= 0; at--) {
    const [node] = structure.at(at);
    if (node) return node.parent;
  }
  return undefined;
}

/** Objects when both sides add the same key, item or document to one parent. */
function* duplicates(ours: Addition[], theirs: Addition[], structures: Structures): Generator<Objection> {
  const labels = new Map<YamlNode | undefined, Set<string>>();
  for (const { node } of theirs) labels.set(node.parent, (labels.get(node.parent) ?? new Set()).add(node.label));
  for (const { chunk, node, origin } of ours) {
    if (node.label === "" || !labels.get(node.parent)?.has(node.label)) continue;
    // The branches of an `if` may repeat a key, so only copies beyond those of our side count.
    const copies = (parent: YamlNode | undefined): number =>
      parent?.children.filter(({ label }) => label === node.label).length ?? 0;
    if (copies(node.parent) > copies(origin.parent) && structures.base.count(origin.address) < copies(origin.parent)) {
      yield { chunk, level: "stop", message: `both sides add their own ${readable(node.label)}` };
    }
  }
}

/** An added line must keep its parent, or at least stay beside a sibling that both sides know. */
function* orphans(additions: Addition[], proposal: ProposedMerge, who: Who): Generator<Objection> {
  const isShared = (node: YamlNode): boolean => {
    const line = proposal.merged[node.line];
    return line !== undefined && line.ours !== GONE && line.theirs !== GONE;
  };
  const originLine = (node: YamlNode): number | undefined =>
    node.line < 0 ? node.line : proposal.merged[node.line]?.[who];

  for (const { chunk, node, origin } of additions) {
    const [parent, oldParent] = [node.parent, origin.parent];
    if (!parent || !oldParent || parent.kind === "file") continue;
    // When several siblings are added together, only the first is checked.
    const previous = parent.children[node.rank - 1];
    if (previous && previous.line >= chunk.at && originLine(previous) !== GONE) continue;

    const oldSiblings = new Map(near(origin).map((sibling) => [sibling.line, sibling]));
    const sibling = near(node).find((other) => isShared(other) && oldSiblings.has(originLine(other) ?? GONE));
    const oldSibling = sibling && oldSiblings.get(originLine(sibling) ?? GONE);
    const isSameParent =
      parent.line < 0 ? oldParent.line < 0 : oldParent.line >= 0 && originLine(parent) === oldParent.line;
    const isAtHome =
      sibling && oldSibling
        ? sibling.column - node.column === oldSibling.column - origin.column
        : isSameParent && (parent.value === "" || oldParent.value !== "");
    if (isAtHome) continue;
    const block = readable(oldParent.address) || "the document";
    const culprit = who === "ours" ? chunk : (nearestOfOurs(proposal, chunk) ?? chunk);
    yield {
      chunk: culprit,
      level: "displaced",
      message: `one side adds to ${block}, which the other removes or reshapes`,
    };
  }
}

/** Lists a node's closest siblings, nearest first. */
function near(node: YamlNode): YamlNode[] {
  const siblings = node.parent?.children.slice(Math.max(0, node.rank - 20), node.rank + 21) ?? [];
  return siblings
    .filter((other) => other !== node)
    .sort((a, b) => Math.abs(a.rank - node.rank) - Math.abs(b.rank - node.rank));
}

function nearestOfOurs(proposal: ProposedMerge, chunk: ResolvedChunk): ResolvedChunk | undefined {
  return proposal.chunks.findLast(({ ours, start }) => ours.length > 0 && start <= chunk.start);
}

/** A change must stay in the container, object or key that it was written for, or in a plain rename of it. */
function* lookAlikes(additions: Addition[], proposal: ProposedMerge, structures: Structures): Generator<Objection> {
  const firstAdditions = new Map(additions.toReversed().map((addition) => [addition.chunk, addition]));
  for (const chunk of proposal.chunks) {
    if (chunk.ours.length === 0 || chunk.problem !== undefined) continue;
    const addition = firstAdditions.get(chunk);
    if (addition) {
      yield* compareBlocks(chunk, [structures.ours, addition.origin], [structures.merged, addition.node]);
      continue;
    }
    // A change that adds no node is located by the first line that it touches, or else by the line above.
    const touched = proposal.base.slice(chunk.start, chunk.end).findIndex(isContent);
    const anchor = touched < 0 ? chunk.start - 1 : chunk.start + touched;
    const was = structures.base.at(anchor).at(-1);
    const is = structures.theirs.at(proposal.theirs.matching[anchor] ?? GONE).at(-1);
    if (was && is) yield* compareBlocks(chunk, [structures.base, was], [structures.theirs, is]);
  }
}

function* compareBlocks(
  chunk: ResolvedChunk,
  [before, was]: [YamlStructure, YamlNode],
  [after, is]: [YamlStructure, YamlNode],
): Generator<Objection> {
  const [old, fresh] = [was.parent?.address ?? "", is.parent?.address ?? ""];
  if (old === fresh) return;
  const isRename = (old === "" || after.count(old) === 0) && (fresh === "" || before.count(fresh) === 0);
  const [from, to] = [old, fresh].map((address) => readable(address) || "the top level");
  yield isRename
    ? { chunk, level: "look", message: `${from} is now ${to}` }
    : { chunk, level: "displaced", message: `it was written for ${from}, and would land in ${to}` };
}
