import { isCrd } from "../objects/crds.ts";
import { type Fields, groupKindOf, isFields, type KubeObject, listAt, textAt, type Value } from "../objects/object.ts";
import { podSpecOf } from "../objects/pods.ts";
import type { Both, ClusterDiff, Pair } from "./model.ts";

export interface Container {
  readonly name: string;
  readonly fields: Fields;
  readonly pod: Fields;
}

/** A built-in workload's pod spec, or all that a custom resource embeds. */
export function podSpecsIn(object: KubeObject | undefined): Fields[] {
  if (!object || isCrd(object)) return [];
  const search = (value: Value | undefined): Fields[] => {
    if (typeof value !== "object" || value === null) return [];
    return isFields(value) && listAt(value, "containers").some(isFields)
      ? [value]
      : Object.values(value).flatMap(search);
  };
  const own = podSpecOf(object);
  return own ? [own] : search(object.spec);
}

function containersIn(object: KubeObject | undefined): Container[] {
  return podSpecsIn(object).flatMap((pod) =>
    [...listAt(pod, "initContainers"), ...listAt(pod, "containers")]
      .filter(isFields)
      .map((fields) => ({ name: textAt(fields, "name") ?? "", fields, pod })),
  );
}

export function splitImage(image: string): { repository: string; version: string } {
  const [, repository = image, version = "latest"] =
    /^([^@]*?)(?:[:@]([^/:@]*(?:@.*)?|sha\d+:\w+))?$/.exec(image) ?? [];
  return { repository, version };
}

function repositoryOf({ fields }: Container): string {
  return splitImage(textAt(fields, "image") ?? "").repository;
}

/** Each container of `after`, with its earlier self: the one of its name, or else a vanished one of its image. */
export function pairContainers(
  before: KubeObject | undefined,
  after: KubeObject,
): (Pick<Both<Container>, "after"> & Partial<Both<Container>>)[] {
  const [old, next] = [containersIn(before), containersIn(after)];
  const vanished = old.filter(({ name }) => !next.some((each) => each.name === name));
  const named = (containers: Container[], name: string): Container[] => containers.filter((each) => each.name === name);
  return next.map((container) => ({
    after: container,
    before:
      // The pod specs of one custom resource may each have a container of this name.
      named(old, container.name)[named(next, container.name).indexOf(container)] ??
      vanished.find((each) => repositoryOf(each) === repositoryOf(container)),
  }));
}

/** The object at BASE or, for a new workload, a removed one of the same package, kind and image. */
export function earlierSelf({ before, latest }: Pair, { pairs }: ClusterDiff): KubeObject | undefined {
  if (before) return before.object;
  const imageOf = (object: KubeObject): string | undefined => containersIn(object).map(repositoryOf).at(-1);
  const image = imageOf(latest.object);
  if (image === undefined) return undefined;
  const alike = pairs.filter(
    ({ before, after, latest: other }) =>
      !(before && after) &&
      other.package === latest.package &&
      groupKindOf(other.object) === groupKindOf(latest.object) &&
      imageOf(other.object) === image,
  );
  // With more candidates, a guess could hide a privilege.
  return alike.length === 2 ? alike.find(({ after }) => !after)?.latest.object : undefined;
}
