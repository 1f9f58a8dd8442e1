import { isCrd } from "../objects/crds.ts";
import { type Fields, groupKindOf, isFields, type KubeObject, listAt, textAt, type Value } from "../objects/object.ts";
import { podSpecOf } from "../objects/pods.ts";
import type { ClusterDiff, ObjectPair } from "./model.ts";

export interface PodContainer {
  readonly name: string;
  readonly fields: Fields;
  readonly pod: Fields;
}

export const HOST_NAMESPACES = ["hostNetwork", "hostPID", "hostIPC"];
const CONTAINER_LISTS = ["initContainers", "containers"];

/** Returns the pod spec of a built-in workload, or every pod spec that a custom resource embeds. */
export function podSpecsIn(object: KubeObject | undefined): Fields[] {
  if (!object || isCrd(object)) return [];
  const search = (value: Value | undefined): Fields[] => {
    if (typeof value !== "object" || value === null) return [];
    const below = Object.values(value).flatMap(search);
    return isFields(value) && looksLikePod(value) ? [value, ...below] : below;
  };
  const own = podSpecOf(object);
  return own ? [own] : search(object.spec);
}

/** Recognises partial pod specs too, because an operator may supply the main container itself. */
function looksLikePod(fields: Fields): boolean {
  return (
    CONTAINER_LISTS.some((key) => listAt(fields, key).some(isFields)) ||
    HOST_NAMESPACES.some((key) => fields[key] === true)
  );
}

function containersIn(object: KubeObject | undefined): PodContainer[] {
  return podSpecsIn(object).flatMap((pod) =>
    CONTAINER_LISTS.flatMap((key) => listAt(pod, key))
      .filter(isFields)
      .map((fields) => ({ name: textAt(fields, "name") ?? "", fields, pod })),
  );
}

export function splitImage(image: string): { repository: string; version: string } {
  const [, repository = image, version = "latest"] =
    /^([^@]*?)(?:[:@]([^/:@]*(?:@.*)?|sha\d+:\w+))?$/.exec(image) ?? [];
  return { repository, version };
}

function repositoryOf({ fields }: PodContainer): string {
  return splitImage(textAt(fields, "image") ?? "").repository;
}

/** Pairs each container of `after` with the earlier container of its name, or else with a removed one of its image. */
export function pairContainers(
  before: KubeObject | undefined,
  after: KubeObject,
): { before: PodContainer | undefined; after: PodContainer }[] {
  const [old, next] = [containersIn(before), containersIn(after)];
  const vanished = old.filter(({ name }) => !next.some((each) => each.name === name));
  const named = (containers: PodContainer[], name: string): PodContainer[] =>
    containers.filter((each) => each.name === name);
  return next.map((container) => ({
    after: container,
    before:
      // The pod specs of one custom resource may each have a container of this name.
      named(old, container.name)[named(next, container.name).indexOf(container)] ??
      vanished.find((each) => repositoryOf(each) === repositoryOf(container)),
  }));
}

/** Returns the object at BASE or, for a new workload, a removed workload of the same package, kind and image. */
export function earlierSelf({ before, latest }: ObjectPair, { pairs }: ClusterDiff): KubeObject | undefined {
  if (before) return before.object;
  const kind = groupKindOf(latest.object);
  const alike = pairs.filter(
    ({ before, after, latest: other }) =>
      !(before && after) && other.package === latest.package && groupKindOf(other.object) === kind,
  );
  if (alike.every(({ after }) => after)) return undefined;
  const imageOf = (object: KubeObject): string | undefined => containersIn(object).map(repositoryOf).at(-1);
  const image = imageOf(latest.object);
  if (image === undefined) return undefined;
  const twins = alike.filter(({ latest: other }) => imageOf(other.object) === image);
  // With more than one candidate, a wrong guess could hide a new privilege.
  return twins.length === 2 ? twins.find(({ after }) => !after)?.latest.object : undefined;
}
