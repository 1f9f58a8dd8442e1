// Merges two edits of one line, if they change different words and neither changes what the other's words mean.
import { indentOf, lineEnd, withoutPadding } from "../text/lines.ts";
import { editsOf, type LineEdit, matchLines } from "../text/match.ts";
import { joinPrintf, splitPrintf } from "../text/printf.ts";
import { fixedIndentOf } from "../text/syntax.ts";
import { isAction, isTerm, joinWords, openAfter, splitWords, type Word } from "../text/words.ts";
import type { Who } from "./chunks.ts";
import { pick } from "./form.ts";
import { isSubjectKey } from "./items.ts";

/** A longer line is a whole document, such as a dashboard, in which words recur too often to place an edit. */
export const LONGEST_LINE = 2000;

type Versions<T> = Readonly<Record<Who | "base", T>>;

interface WordEdit extends LineEdit {
  readonly who: Who;
  readonly removed: readonly Word[];
  readonly added: readonly Word[];
}

/** Returns the line with both sides' edits, or nothing if that would be a guess. */
export function mergeWords(lines: Versions<string>): string | undefined {
  const { base, ours, theirs } = lines;
  if ([base, ours, theirs].some((line) => line.length > LONGEST_LINE)) return undefined;
  if (indentOf(theirs) !== indentOf(base)) {
    const isShiftedTwice = indentOf(ours) !== indentOf(base) && indentOf(ours) !== indentOf(theirs);
    if (isShiftedTwice || fixedIndentOf(ours) !== fixedIndentOf(base)) return undefined;
  }
  if (!isStillTheLine(lines)) return undefined;
  const margins = mapVersions(lines, (line) => line.slice(0, indentOf(line)));
  const words = mapVersions(lines, (line) => splitWords(withoutPadding(line).slice(indentOf(line)), true));
  const merged = mergeSequence(words, false);
  return merged && pick(margins.base, margins.ours, margins.theirs) + joinWords(merged) + lineEnd(theirs);
}

function mapVersions<T, U>({ base, ours, theirs }: Versions<T>, map: (version: T) => U): Versions<U> {
  return { base: map(base), ours: map(ours), theirs: map(theirs) };
}

/**
 * Whether each side edited the line rather than put another in its place. Their line must keep its first word, which
 * is its key, flag or keyword. Ours may rename that, if it keeps a word that is too telling to be there by chance.
 */
function isStillTheLine(lines: Versions<string>): boolean {
  const { base, ours, theirs } = mapVersions(lines, (line) => textsOf(splitWords(line)).filter(isTerm));
  const isTelling = (word: string): boolean => word.length > 3 && !/^(true|false|null|\d+)$/.test(word);
  return theirs[0] === base[0] && (ours[0] === base[0] || base.some((word) => isTelling(word) && ours.includes(word)));
}

function textsOf(words: readonly Word[]): string[] {
  return words.map(({ text }) => text);
}

function mergeSequence(words: Versions<readonly Word[]>, inAction: boolean): Word[] | undefined {
  const matchings = mapVersions(words, (side) => matchLines(textsOf(words.base), textsOf(side)));
  const editsBy = (who: Who): WordEdit[] =>
    editsOf(matchings[who], words[who].length)
      .flatMap((edit) => (edit.end - edit.start === edit.to - edit.from ? wordByWord(edit) : [edit]))
      .map((edit) => ({
        ...edit,
        who,
        removed: words.base.slice(edit.start, edit.end),
        added: words[who].slice(edit.from, edit.to),
      }));
  const [ours, theirs] = [editsBy("ours"), editsBy("theirs")];
  if (inAction && ours.length > 0 && !theirs.every(isRenamedValue)) {
    const calls = mapVersions(words, callOf);
    if (calls.ours !== calls.base || calls.theirs !== calls.base) return undefined;
  }
  if (theirs.some((edit) => changesSubject(edit, words.base))) return undefined;

  const merged: Word[] = [];
  const edits = [...ours, ...theirs].sort((a, b) => a.start - b.start || a.end - b.end);
  const news = { ours: new Set<string>(), theirs: new Set<string>() };
  let next = 0;
  const copyUpTo = (end: number): void => {
    for (const [step, word] of words.base.slice(next, end).entries()) {
      const gapIn = (who: Who): string => words[who][matchings[who][next + step] ?? -1]?.gap ?? word.gap;
      merged.push({ ...word, gap: pick(word.gap, gapIn("ours"), gapIn("theirs")) });
    }
  };
  for (let edit = edits.shift(); edit; edit = edits.shift()) {
    const twin = edits[0]?.start === edit.start && edits[0].end === edit.end ? edits.shift() : undefined;
    const following = edits[0];
    if (following && following.who !== edit.who && !areApart(edit, following, inAction)) return undefined;
    copyUpTo(edit.start);
    next = edit.end;
    const added = twin ? mergeTwins(edit, twin) : edit.added;
    // An edit must stay inside the same quotes and the same bracket, or a value would be quoted twice.
    const isAtHome = ({ who, from }: WordEdit): boolean => setting(merged) === setting(words[who].slice(0, from));
    if (!added || !isAtHome(edit) || (twin && !isAtHome(twin))) return undefined;
    merged.push(...added);
    if (!twin) for (const word of textsOf(added)) news[edit.who].add(word);
  }
  copyUpTo(words.base.length);

  // Two additions of one key, flag or function at different places would repeat it.
  const old = new Set(textsOf(words.base));
  if ([...news.ours].some((word) => /[a-z]/i.test(word) && !old.has(word) && news.theirs.has(word))) return undefined;
  const open = mapVersions(words, (side) => openAfter(side).join(""));
  if (openAfter(merged).join("") !== pick(open.base, open.ours, open.theirs)) return undefined;
  return merged;
}

function wordByWord({ start, end, from }: LineEdit): LineEdit[] {
  return Array.from({ length: end - start }, (_, step) => ({
    start: start + step,
    end: start + step + 1,
    from: from + step,
    to: from + step + 1,
  }));
}

/** Returns the quotes that are open after `words`, and the innermost bracket. */
function setting(words: readonly Word[]): string {
  const open = openAfter(words);
  return open.filter((mark, at) => at === open.length - 1 || !"([{".includes(mark)).join("");
}

/** Merges our edit and theirs of the very same words, if ours includes theirs or both lie inside one action. */
function mergeTwins(ours: WordEdit, theirs: WordEdit): readonly Word[] | undefined {
  if (textsOf(ours.added).join("\n") === textsOf(theirs.added).join("\n")) return theirs.added;
  const versions = { base: ours.removed, ours: ours.added, theirs: theirs.added };
  if (Object.values(versions).some((words) => words.length !== 1)) return undefined;
  const texts = mapVersions(versions, ([word]) => word?.text ?? "");
  if (!Object.values(texts).every(isAction)) return hasTheirName(texts) ? ours.added : undefined;
  const parts = mapVersions(versions, ([word]) => {
    const [, open = "", body = "", close = ""] = /^(\{\{(?:- )? *)(.*?)( *(?: -)?\}\})$/s.exec(word?.text ?? "") ?? [];
    return { gap: word?.gap ?? "", open, body, close };
  });
  const part = (name: "gap" | "open" | "close"): string => pick(parts.base[name], parts.ours[name], parts.theirs[name]);
  const body = mergeAction(mapVersions(parts, ({ body }) => body));
  return body ? [{ gap: part("gap"), text: part("open") + body + part("close") }] : undefined;
}

function mergeAction(bodies: Versions<string>): string | undefined {
  const { base, ours, theirs } = mapVersions(bodies, splitPrintf);
  if (base && ours && theirs) {
    const pieces = mergeSequence({ base, ours, theirs }, false);
    return pieces && joinPrintf(pieces);
  }
  const words = mergeSequence(mapVersions(bodies, splitWords), true);
  return words && joinWords(words);
}

/** Whether our word already holds the new name that they give, as `mirror/acme-app` holds `acme/app`. */
function hasTheirName(words: Versions<string>): boolean {
  const { base, ours, theirs } = mapVersions(words, (word) => word.split(/[./-]/));
  const isNewName = theirs.some((part) => /^[a-z]{3}/i.test(part) && !base.includes(part));
  return isNewName && `/${ours.join("/")}/`.includes(`/${theirs.join("/")}/`);
}

/** Whether two edits by different sides are independent. If they touch, one must leave the other's words whole. */
function areApart(first: WordEdit, second: WordEdit, inAction: boolean): boolean {
  if (first.end !== second.start) return first.end < second.start;
  if (second.removed.length === 0 && second.added[0]?.text === (inAction ? "|" : "#")) return true;
  if (inAction) return [first, second].some((edit) => edit.who === "theirs" && isRenamedValue(edit));
  return [first, second].every(({ who, removed: [old, ...more], added }) => {
    if (old === undefined) return true;
    if (more.length > 0 || added.length === 0) return false;
    // Actions with nothing between them print one word.
    const isOneWord = added.length === 1 || added.every(({ gap, text }, at) => isAction(text) && (at === 0 || !gap));
    return who === "ours"
      ? isOneWord
      : added.length === 1 && isAction(old.text) === added.some(({ text }) => isAction(text));
  });
}

/** Whether an edit only puts one value in place of another, such as `.Values.b` for `.Values.a`. */
function isRenamedValue({ removed, added }: WordEdit): boolean {
  return [removed, added].every((words) => words.length === 1 && /^[.$]/.test(words[0]?.text ?? ""));
}

/** Returns the keywords and functions that an action starts with, which give its other words their meaning. */
function callOf(words: readonly Word[]): string {
  const texts = textsOf(words).map((word) => (word === "template" ? "include" : word));
  const end = texts.findIndex((word) => !/^[a-z]\w*$/i.test(word));
  return texts.slice(0, end < 0 ? texts.length : end).join(" ");
}

/** Whether an edit changes what an item in flow style is about, as in `{key: a}`, and so makes it another item. */
function changesSubject({ start }: WordEdit, base: readonly Word[]): boolean {
  const before = base.slice(0, start);
  const key = before.findLast((_, at) => isTerm(before[at]?.text ?? "") && followedByColon(before, at));
  return key !== undefined && isSubjectKey(key.text) && openAfter(before).includes("{");
}

function followedByColon(words: readonly Word[], at: number): boolean {
  return /^["']?:/.test(textsOf(words.slice(at + 1, at + 3)).join(""));
}
