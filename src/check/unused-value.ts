// Finds the values that no cluster's render depends on. Only keys that the chart does not declare are suspected, and
// each of those is tested by rendering the chart without it, unless the chart's text leaves no doubt.

import { resolve } from "node:path";
import { asUserError } from "../base/errors.ts";
import { sha256 } from "../base/tree.ts";
import { formatPath } from "../objects/field-path.ts";
import type { Fields } from "../objects/object.ts";
import { writeYaml } from "../objects/write-yaml.ts";
import { effectPartsOf } from "../patch/effect/fates.ts";
import { historiesOf } from "../patch/effect/histories.ts";
import type { Release } from "../project/clusters.ts";
import type { Project } from "../project/project.ts";
import { readVendored } from "../project/vendored.ts";
import { dependencyApis } from "../render/job.ts";
import { unpackSubcharts } from "../render/load/survey.ts";
import { cacheGet, cacheKey, cachePut } from "../system/cache.ts";
import { readTreeFile } from "../system/files.ts";
import { declaredKeys, likelyKey, undeclaredPart } from "../update/guard/declared-values.ts";
import { Previewer } from "../update/guard/preview.ts";
import { isOff, type KeyPath, prefixesOf, SetValues, startsWith, stringsIn } from "../update/guard/set-values.ts";
import type { Finding } from "./finding.ts";

const NEVER_RUN = /(^|\/)(crds\/|README|values\.schema\.json$)/;

/** A key that the chart does not declare. */
interface TestedKey {
  readonly path: KeyPath;
  readonly isUsed: boolean;
  readonly fix: string;
}

/** `digests` are those of the vendored trees, by package. */
export async function unusedValue(project: Project, digests: ReadonlyMap<string, string>): Promise<Finding[]> {
  const releases = project.clusters.flatMap((cluster) => cluster.releases).filter(({ values }) => values.length > 0);
  const tested = await Promise.all(
    releases.map((release) =>
      testedKeys(project, release, digests.get(release.vendored)).catch((error) => {
        // The rule stale-render reports a package that cannot be read or rendered.
        asUserError(error);
        return [];
      }),
    ),
  );
  // One file may serve several clusters or packages, and a key that works for any of them is in use.
  const unused = tested.flat().filter(({ isUsed }) => !isUsed);
  const isUnusedIn = (release: Release, path: KeyPath): boolean =>
    unused.some((other) => other.release === release && startsWith(path, other.path));
  const everywhere = unused
    .filter(({ path, values }) =>
      releases.every((each) => !each.values.includes(values.sourceOf(path) ?? "") || isUnusedIn(each, path)),
    )
    .filter(({ path, values }) => !holdsAnchor(project, values, path))
    .map((each) => ({ ...each, place: each.values.placeOf(each.path) }));
  return [...new Map(everywhere.map((each) => [`${each.place} ${formatPath(each.path)}`, each])).values()].map(
    ({ release, path, place, fix }) => ({
      rule: "unused-value",
      severity: "warning",
      package: release.name,
      message: `the value ${formatPath(path)} has no effect on any object`,
      place,
      fix,
      object: `Value/${path.join(".")}`,
    }),
  );
}

async function testedKeys(
  project: Project,
  release: Release,
  digest: string | undefined,
): Promise<(TestedKey & { release: Release; values: SetValues })[]> {
  const [values, previewer] = [new SetValues(project, release), new Previewer(project, release)];
  const settings = { ...release, cluster: undefined, values: sha256(writeYaml([...values.layers])) };
  const key = cacheKey("unused-values", [digest, settings, dependencyApis(previewer.job), project.lock.helm]);
  const known = cacheGet<TestedKey[]>(key);
  const keys = known ?? (await testKeys(previewer, values));
  if (known === undefined) cachePut(key, keys);
  return keys.map((each) => ({ ...each, release, values }));
}

/** Whether a key, or one below it, defines a YAML anchor. Such a key works through the aliases that refer to it. */
function holdsAnchor({ root }: Project, values: SetValues, path: KeyPath): boolean {
  const below = values.leaves.filter((leaf) => startsWith(leaf.path, path));
  const keys = below.flatMap((leaf) => prefixesOf(leaf.path).slice(path.length - 1));
  return keys.some((key) => {
    const [, file = "", line] = /^(.*):(\d+)$/.exec(values.placeOf(key)) ?? [];
    const text = readTreeFile(resolve(root, file))?.data.toString() ?? "";
    return /:\s+&\w/.test(text.split("\n")[Number(line) - 1] ?? "");
  });
}

async function testKeys(previewer: Previewer, values: SetValues): Promise<TestedKey[]> {
  const { project, release } = previewer;
  const { tree } = readVendored(project.root, release.vendored);
  const declared = await declaredKeys(tree, release);
  const { leaves } = values;
  const parts = leaves.flatMap(({ path }) => [undeclaredPart(path, declared)].filter((part) => part !== undefined));
  if (parts.length === 0) return [];

  const texts = [...(await unpackSubcharts(tree))].flatMap(([path, { data }]) =>
    NEVER_RUN.test(path) ? [] : data.toString("latin1"),
  );
  const text = [...texts, ...stringsIn([...values.layers])].join("\n");

  const changesRender = async (layers: readonly Fields[]): Promise<boolean> => {
    const [real, other] = await Promise.all([previewer.of(tree), previewer.withValues(tree, layers)]);
    if (real instanceof Error) throw real;
    if (other instanceof Error) return true;
    const pair = { without: other, with: real };
    return historiesOf(pair, pair).flatMap(effectPartsOf).length > 0;
  };
  const test = async (path: KeyPath): Promise<TestedKey> => {
    const below = leaves.filter((leaf) => startsWith(leaf.path, path));
    // A switch that is off does what its absence does, so it is also tried turned on.
    const turnedOn = below.filter(({ value }) => isOff(value)).map((leaf) => ({ ...leaf, value: true }));
    const isUsed =
      isUsedByText(path, text) ??
      ((await changesRender(values.without([path]))) ||
        (turnedOn.length > 0 && (await changesRender(values.with(turnedOn)))));
    return {
      path,
      isUsed,
      fix: fixFor(
        path,
        below.map((leaf) => leaf.path),
        declared,
      ),
    };
  };
  return Promise.all([...new Map(parts.map((path) => [formatPath(path), path])).values()].map(test));
}

/** A key that a template names in full is used. A top-level key that nothing names or can reach is not. */
function isUsedByText(path: KeyPath, text: string): boolean | undefined {
  const name = path.join(".");
  const references: string[] = text.match(/(?<=\.Values)[.\w]*/g) ?? [];
  if (references.some((each) => `${each}.`.startsWith(`.${name}.`))) return true;
  const isReachable =
    path.length > 1 || text.includes(name) || references.some((each) => each === "" || each === ".AsMap");
  return isReachable ? undefined : false;
}

function fixFor(path: KeyPath, below: readonly KeyPath[], declared: readonly KeyPath[]): string {
  const isNested = below.every((leaf) => leaf.length > 1 && undeclaredPart(leaf.slice(1), declared) === undefined);
  if (path.length === 1 && isNested)
    return `The chart reads these keys at the top. Move them out of ${formatPath(path)}.`;
  const likely =
    likelyKey(
      path,
      declared.map((key) => key.slice(0, path.length)),
    ) ?? likelyKey(below[0] ?? path, declared);
  return `${likely ? `Did you mean ${likely}? ` : ""}Correct the key, or remove it.`;
}
