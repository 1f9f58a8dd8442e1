// The guard that keeps a change in the list item that it was written for.
import { readable } from "../text/lines.ts";
import { GONE, inverseOf } from "../text/match.ts";
import { columnOf, isOnlyDefines, nestingOf } from "../text/syntax.ts";
import type { Objection, ProposedMerge, ResolvedChunk } from "./guards.ts";
import { changedSubjectKeys, isSameItem, isSubjectKey, labelOf } from "./items.ts";
import { fieldOf, nodesIn, recordsAround, type YamlNode } from "./yaml-node.ts";
import type { Structures, YamlStructure } from "./yaml-structure.ts";

const FURTHEST_NEIGHBOUR = 50;

/** An item of the base that a change touches, and the item of their side in which that change would land. */
interface Landing {
  readonly was: YamlNode;
  readonly is: YamlNode;
  /** Whether the change is to the item's subject, as when it adds a resource to a rule. */
  readonly inSubject: boolean;
}

export function* strayChanges(proposal: ProposedMerge, structures: Structures): Generator<Objection> {
  const origins = inverseOf(proposal.ours.matching, proposal.ours.lines.length);
  const passed = new Map<YamlNode, YamlNode>();
  for (const chunk of proposal.chunks) {
    if (chunk.ours.length === 0 || chunk.problem !== undefined) continue;
    for (const { was, is, inSubject } of landingsOf(chunk, proposal, structures, origins)) {
      // `lookAlikes` judges an item that has another name, because that may be a plain rename.
      const names = [was, is].map((item) => fieldOf(item, "name")?.value);
      if (passed.get(was) === is || (names.every(Boolean) && names[0] !== names[1])) continue;
      const [from, to] = [was.address, `${is.parent?.address}[${labelOf(is)}]`].map(readable);
      if (!isSameItem(was, is)) {
        const message = `it was written for ${from}, and would land in ${to}, which may be another item`;
        yield { chunk, level: "displaced", message };
        break;
      }
      const changed = changedSubjectKeys(was, is);
      if (changed.length === 0) passed.set(was, is);
      else if (!inSubject && chunk.note !== "shared") {
        const message = `it was written for ${from}, which now has other ${changed.join(" and ")}: ${to}`;
        yield { chunk, level: "stop", message };
        break;
      }
    }
  }
}

function* landingsOf(
  chunk: ResolvedChunk,
  proposal: ProposedMerge,
  structures: Structures,
  origins: Int32Array,
): Generator<Landing> {
  for (const line of touchedLines(chunk, proposal)) {
    const text = proposal.base[line] ?? "";
    const node = placeOf(structures.base, line, text);
    const items = recordsAround(placeOf(structures.theirs, proposal.theirs.matching[line] ?? GONE, text));
    for (const [depth, was] of recordsAround(node).entries()) {
      const is = items[depth];
      if (is) yield { was, is, inSubject: isInSubject(node, was) };
    }
  }
  for (const [offset, line] of chunk.lines.entries()) {
    const node = placeOf(structures.ours, line.ours, line.text);
    const items = recordsAround(placeOf(structures.merged, chunk.at + offset, line.text));
    for (const [depth, item] of recordsAround(node).entries()) {
      const was = counterpart(item, structures.base, (at) => origins[at]);
      const is = was && counterpart(items[depth], structures.theirs, (at) => proposal.merged[at]?.theirs);
      if (was && is) yield { was, is, inSubject: isInSubject(node, item) };
    }
  }
}

/** Returns a line's node. For a template action, that is the innermost item that holds the lines on both sides. */
function placeOf(structure: YamlStructure, line: number, text: string): YamlNode | undefined {
  const own = structure.at(line).at(-1);
  if (own || line === GONE || !text.includes("{{")) return own;
  const [above = [], below = []] = [-1, 1].map((step) => {
    let at = line + step;
    while (structure.at(at).length === 0 && Math.abs(at - line) < FURTHEST_NEIGHBOUR) at += step;
    return recordsAround(structure.at(at).at(-1));
  });
  return above.find((item) => below.includes(item));
}

/** Lists the base's lines that a chunk replaces. For an insert of actions alone, lists the lines that they act on. */
function touchedLines({ start, end, lines }: ResolvedChunk, { base }: ProposedMerge): number[] {
  if (start < end) return Array.from({ length: end - start }, (_, step) => start + step);
  const texts = lines.filter(({ theirs }) => theirs === GONE).map(({ text }) => text);
  if (texts.some((text) => columnOf(text) !== undefined) || !texts.some((text) => text.includes("{{"))) return [];
  const { opens, closes } = nestingOf(texts);
  const isEnd = closes > 0 || (opens === 0 && !isOnlyDefines(texts));
  return [...(isEnd ? [start - 1] : []), ...(opens > 0 && start < base.length ? [start] : [])];
}

/** Finds an item in another version of the file, by the first of its lines that the other version has too. */
function counterpart(
  item: YamlNode | undefined,
  other: YamlStructure,
  lineThere: (line: number) => number | undefined,
): YamlNode | undefined {
  for (const node of item ? nodesIn(item) : []) {
    const image = node.kind === "item" ? undefined : other.at(lineThere(node.line) ?? GONE).at(-1);
    if (item && image) return recordsAround(image)[recordsAround(node).indexOf(item)];
  }
  return undefined;
}

function isInSubject(node: YamlNode | undefined, item: YamlNode): boolean {
  let field = node;
  while (field && field.parent !== item) field = field.parent;
  return field !== undefined && isSubjectKey(field.label);
}
