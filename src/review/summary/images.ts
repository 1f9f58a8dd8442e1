import { posix } from "node:path";
import { isCrd } from "../../objects/crds.ts";
import { isSecret, type KubeObject, textAt, type Value } from "../../objects/object.ts";
import { groupsOf, sortedSet, without } from "../collections.ts";
import type { ImageChange, ObjectPair } from "../model.ts";
import { splitImage } from "../workloads.ts";

const IMAGE = /^[\w][\w.:/@+-]*$/;
/** Matches a path with a tag or a digest. A value must look like this if its key only hints at an image. */
const FULL_IMAGE = /^[\w.:-]+\/[\w./-]+[:@][\w.:@+-]+$/;

/** Returns the images that the changed objects start and stop using. */
export function imageChanges(pairs: readonly ObjectPair[]): ImageChange[] {
  const sets = pairs.map(({ before, after }) => ({ old: imagesOf(before?.object), next: imagesOf(after?.object) }));
  const gone = sets.flatMap(({ old, next }) => without(old, next));
  const come = sets.flatMap(({ old, next }) => without(next, old));
  // An image that only moves from one object to another is not reported.
  const [old, next] = [without(gone, come).map(splitImage), without(come, gone).map(splitImage)];
  const changes = sortedSet([...old, ...next].map(({ repository }) => repository)).map((repository) => {
    const [from, to] = [old, next].map((images) =>
      sortedSet(images.filter((each) => each.repository === repository).map(({ version }) => version)).join(", "),
    );
    return { repository, from: from || undefined, to: to || undefined };
  });
  return groupsOf(changes, ({ repository }) => posix.basename(repository)).flatMap((namesakes): ImageChange[] => {
    const [dropped, added] = [namesakes.find(({ to }) => !to), namesakes.find(({ from }) => !from)];
    const moved = namesakes.length === 2 && dropped && added;
    return moved ? [{ ...added, previousRepository: dropped.repository, from: dropped.from }] : namesakes;
  });
}

/** Returns the images that an object runs, and those that it passes to an operator in a variable or a flag. */
function imagesOf(object: KubeObject | undefined): string[] {
  return !object || isCrd(object) || isSecret(object) ? [] : imagesIn(object.spec);
}

function imagesIn(value: Value | undefined): string[] {
  if (typeof value === "string") return like(FULL_IMAGE, /^--?[\w-]*(?:image|reloader)[\w-]*=(.+)/.exec(value)?.[1]);
  if (typeof value !== "object" || value === null) return [];
  return [
    ...like(IMAGE, textAt(value, "image")),
    ...(/image/i.test(textAt(value, "name") ?? "") ? like(FULL_IMAGE, textAt(value, "value")) : []),
    ...Object.values(value).flatMap(imagesIn),
  ];
}

function like(form: RegExp, text: string | undefined): string[] {
  return text !== undefined && form.test(text) ? [text] : [];
}
