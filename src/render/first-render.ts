// Helm gives a chart other objects at an upgrade than at the install. A package counts as upgraded once it renders
// something other than it first did, and a comment in its kustomization.yaml remembers that first render.

import { sha256 } from "../base/tree.ts";
import { outlineOf } from "../gitops/outline.ts";
import { differences } from "../objects/differences.ts";
import type { KubeObject } from "../objects/object.ts";
import { writeYaml } from "../objects/write-yaml.ts";
import { isMissingFromHead } from "../system/git.ts";

const RECORDS = "rendered/*/packages/*/kustomization.yaml";

/** Each is a digest, or absent where no output depended on it. */
export interface FirstRender {
  /** Of what the chart gave, if it tests `.Release.IsUpgrade`. */
  readonly chart?: string | undefined;
  /** Of the objects after patches and the app, if a hook among them runs only at upgrades. */
  readonly objects?: string | undefined;
}

interface Rendering {
  readonly objects: readonly KubeObject[];
  readonly probe?: readonly KubeObject[] | undefined;
  readonly chartVersion?: string | undefined;
}

/** Takes the place of a digest once the package has been upgraded, which nothing but a git revert undoes. */
export const PAST = "past";

/**
 * What to record for a package that now gives these digests. `earlier` is absent for a package that is new. A first
 * render that was never committed has reached no cluster, so a change to it is still the install.
 */
export async function firstRenderOf(root: string, now: FirstRender, earlier?: FirstRender): Promise<FirstRender> {
  if (earlier === undefined) return now;
  const isSame = (key: keyof FirstRender): boolean => now[key] === undefined || now[key] === earlier[key];
  if (isSame("chart") && isSame("objects")) return earlier;
  const line = formatFirstRender(earlier).trim();
  const isDraft = line !== "" && !line.includes(PAST) && (await isMissingFromHead(root, line, RECORDS));
  return isDraft ? now : { chart: isSame("chart") ? earlier.chart : PAST, objects: PAST };
}

/** Generated values are left out, as they differ in every render, and so is whatever shares a Secret with them. */
export function digestOf({ objects, probe = objects, chartVersion = "" }: Rendering): string {
  const steady = probe.map((each, index) =>
    each.kind === "Secret" && differences(each, objects[index]).length > 0 ? outlineOf(each) : each,
  );
  return sha256(chartVersion + writeYaml(steady)).slice(-12);
}

export function formatFirstRender({ chart, objects }: FirstRender): string {
  return chart || objects ? `# first render: ${chart ?? "-"} ${objects ?? "-"}\n` : "";
}

export function parseFirstRender(text: string): FirstRender {
  const [, chart, objects] = /^# first render: (?:(\w+)|-) (?:(\w+)|-)\s*$/m.exec(text) ?? [];
  return { chart, objects };
}
