// The guards that need YAML's block structure.
import { readable } from "../text/lines.ts";
import { GONE } from "../text/match.ts";
import { isContent } from "../text/syntax.ts";
import type { Who } from "./chunks.ts";
import { addedTwice, type Draft, type Finding, otherThan, type Resolved } from "./guards.ts";
import { type Node, Outline } from "./yaml-structure.ts";

type Outlines = Readonly<Record<Who | "base" | "merged", Outline>>;

interface Addition {
  readonly chunk: Resolved;
  /** The node in the result, and in the side that added it. */
  readonly node: Node;
  readonly origin: Node;
}

export function* checkStructure(draft: Draft, sides: Omit<Outlines, "merged">): Generator<Finding> {
  const outlines: Outlines = { ...sides, merged: new Outline(draft.merged.map(({ text }) => text)) };
  const [ours, theirs] = [additionsOf(draft, outlines, "ours"), additionsOf(draft, outlines, "theirs")];
  yield* duplicates(ours, theirs, outlines);
  yield* addedTwice(draft, (line) => blockAround(outlines.merged, line));
  yield* orphans(ours, draft, "ours");
  yield* orphans(theirs, draft, "theirs");
  yield* lookAlikes(ours, draft, outlines);
  yield* survivors(draft, outlines);
}

/** A key that we remove must be gone from the result, wherever they have put it. */
function* survivors({ chunks }: Draft, outlines: Outlines): Generator<Finding> {
  for (const chunk of chunks.filter(({ ours }) => ours.length > 0)) {
    const keys = Array.from({ length: chunk.end - chunk.start }, (_, step) =>
      outlines.base.at(chunk.start + step).at(-1),
    );
    const survives = ({ kind, address }: Node): boolean =>
      kind === "key" && outlines.ours.count(address) === 0 && outlines.merged.count(address) > 0;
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

/** The nodes that only one side has. */
function additionsOf(draft: Draft, outlines: Outlines, who: Who): Addition[] {
  return draft.chunks.flatMap((chunk) =>
    chunk.lines.flatMap((line, offset) => {
      if (line[otherThan(who)] !== GONE || chunk.problem !== undefined) return [];
      const [[node], [origin]] = [outlines.merged.at(chunk.at + offset), outlines[who].at(line[who])];
      return node && origin ? [{ chunk, node, origin }] : [];
    }),
  );
}

function blockAround(outline: Outline, line: number): Node | undefined {
  for (let at = line; at >= 0; at--) {
    const [node] = outline.at(at);
    if (node) return node.parent;
  }
  return undefined;
}

/** Each side adds a key, a named item or a document that the other adds too. */
function* duplicates(ours: Addition[], theirs: Addition[], outlines: Outlines): Generator<Finding> {
  const labels = new Map<Node | undefined, Set<string>>();
  for (const { node } of theirs) labels.set(node.parent, (labels.get(node.parent) ?? new Set()).add(node.label));
  for (const { chunk, node, origin } of ours) {
    if (node.label === "" || !labels.get(node.parent)?.has(node.label)) continue;
    // The branches of an `if` repeat a key with good reason.
    const copies = (parent: Node | undefined): number =>
      parent?.children.filter(({ label }) => label === node.label).length ?? 0;
    if (copies(node.parent) > copies(origin.parent) && outlines.base.count(origin.address) < copies(origin.parent)) {
      yield { chunk, level: "stop", message: `both sides add their own ${readable(node.label)}` };
    }
  }
}

/** An added line must keep its parent, or at least stay beside a sibling that both sides know. */
function* orphans(additions: Addition[], draft: Draft, who: Who): Generator<Finding> {
  const isShared = (node: Node): boolean => {
    const line = draft.merged[node.line];
    return line !== undefined && line.ours !== GONE && line.theirs !== GONE;
  };
  const originLine = (node: Node): number | undefined => (node.line < 0 ? node.line : draft.merged[node.line]?.[who]);

  for (const { chunk, node, origin } of additions) {
    const [parent, oldParent] = [node.parent, origin.parent];
    if (!parent || !oldParent || parent.kind === "file") continue;
    // Of several siblings added together, the first answers for all.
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
    const culprit = who === "ours" ? chunk : (nearestOfOurs(draft, chunk) ?? chunk);
    yield {
      chunk: culprit,
      level: "displaced",
      message: `one side adds to ${block}, which the other removes or reshapes`,
    };
  }
}

/** A node's closest siblings, nearest first. */
function near(node: Node): Node[] {
  const siblings = node.parent?.children.slice(Math.max(0, node.rank - 20), node.rank + 21) ?? [];
  return siblings
    .filter((other) => other !== node)
    .sort((a, b) => Math.abs(a.rank - node.rank) - Math.abs(b.rank - node.rank));
}

function nearestOfOurs(draft: Draft, chunk: Resolved): Resolved | undefined {
  return draft.chunks.findLast(({ ours, start }) => ours.length > 0 && start <= chunk.start);
}

/** A change must stay in the container, object or key that it was written for, or in a plain rename of it. */
function* lookAlikes(additions: Addition[], draft: Draft, outlines: Outlines): Generator<Finding> {
  const firstAdditions = new Map(additions.toReversed().map((addition) => [addition.chunk, addition]));
  for (const chunk of draft.chunks) {
    if (chunk.ours.length === 0 || chunk.problem !== undefined) continue;
    const addition = firstAdditions.get(chunk);
    if (addition) {
      yield* compareBlocks(chunk, [outlines.ours, addition.origin], [outlines.merged, addition.node]);
      continue;
    }
    // With no node of its own, a change goes by the first line that it touches, or else by the line above.
    const touched = draft.base.slice(chunk.start, chunk.end).findIndex(isContent);
    const anchor = touched < 0 ? chunk.start - 1 : chunk.start + touched;
    const was = outlines.base.at(anchor).at(-1);
    const is = outlines.theirs.at(draft.theirs.matching[anchor] ?? GONE).at(-1);
    if (was && is) yield* compareBlocks(chunk, [outlines.base, was], [outlines.theirs, is]);
  }
}

function* compareBlocks(
  chunk: Resolved,
  [before, was]: [Outline, Node],
  [after, is]: [Outline, Node],
): Generator<Finding> {
  const [old, fresh] = [was.parent?.address ?? "", is.parent?.address ?? ""];
  if (old === fresh) return;
  const isRename = (old === "" || after.count(old) === 0) && (fresh === "" || before.count(fresh) === 0);
  const [from, to] = [old, fresh].map((address) => readable(address) || "the top level");
  yield isRename
    ? { chunk, level: "look", message: `${from} is now ${to}` }
    : { chunk, level: "displaced", message: `it was written for ${from}, and would land in ${to}` };
}
