import { isCrd } from "../../objects/crds.ts";
import { isFields, isSecret, type KubeObject, textAt, type Value } from "../../objects/object.ts";
import { groupBy, sortedSet, without } from "../collections.ts";
import type { ImageChange, Pair } from "../model.ts";
import { splitImage } from "../workloads.ts";

const IMAGE = /^[\w][\w.:/@+-]*$/;
/** Where the key only hints at an image, its value has to look like one: a path with a tag or a digest. */
const FULL_IMAGE = /^[\w.:-]+\/[\w./-]+[:@][\w.:@+-]+$/;

/** The images that the changed objects start and stop using. */
export function imageChanges(pairs: readonly Pair[]): ImageChange[] {
  const sets = pairs.map(({ before, after }) => ({ old: imagesOf(before?.object), next: imagesOf(after?.object) }));
  const gone = sets.flatMap(({ old, next }) => without(old, next));
  const come = sets.flatMap(({ old, next }) => without(next, old));
  const sided = (images: string[], side: "from" | "to") => images.map((image) => ({ ...splitImage(image), side }));
  const all = [...sided(without(gone, come), "from"), ...sided(without(come, gone), "to")];
  // One more user of an image that the package runs already is no news.
  const kept = new Set(sets.flatMap(({ old, next }) => old.filter((image) => next.includes(image))));
  if (kept.size > 0 && [...gone, ...come].every((image) => kept.has(image))) return [];

  return groupBy(all, ({ repository }) => repository).map((same) => {
    const versions = (side: string) =>
      sortedSet(same.filter((each) => each.side === side).map(({ version }) => version)).join(", ");
    return { repository: same[0].repository, from: versions("from") || undefined, to: versions("to") || undefined };
  });
}

/** Those that it runs, and those that it hands to an operator in a variable or a flag. */
function imagesOf(object: KubeObject | undefined): string[] {
  return !object || isCrd(object) || isSecret(object) ? [] : imagesIn(object.spec);
}

function imagesIn(value: Value | undefined): string[] {
  if (typeof value === "string") return like(FULL_IMAGE, /^--?[\w-]*(?:image|reloader)[\w-]*=(.+)/.exec(value)?.[1]);
  if (typeof value !== "object" || value === null) return [];
  const own = isFields(value)
    ? [
        ...like(IMAGE, textAt(value, "image")),
        ...(/image/i.test(textAt(value, "name") ?? "") ? like(FULL_IMAGE, textAt(value, "value")) : []),
      ]
    : [];
  return [...own, ...Object.values(value).flatMap(imagesIn)];
}

function like(form: RegExp, text: string | undefined): string[] {
  return text !== undefined && form.test(text) ? [text] : [];
}
