import { isDeepStrictEqual } from "node:util";
import { KubegraftError } from "../../base/errors.ts";
import { differences } from "../../objects/differences.ts";
import { type KubeObject, setValueAt, valueAt } from "../../objects/object.ts";
import { placeholder } from "../generated/fields.ts";
import { CONTRASTS } from "./fixed-functions.ts";
import type { Output } from "./manifests.ts";
import type { Input } from "./programs.ts";
import { type ChartSurvey, rewriteTemplates } from "./survey.ts";

const SCHEMA = /^(charts\/[^/]+\/)*values\.schema\.json$/;

/**
 * The chart's objects with fixed stand-ins in place of what it generates, or `undefined` if it generates nothing.
 * `settings` stands for everything that the user gives the chart.
 */
export async function probeChart(
  survey: ChartSurvey,
  chart: Input,
  { objects: real, origins }: Output,
  render: (variant: Input) => Promise<KubeObject[]>,
  settings: string,
): Promise<KubeObject[] | undefined> {
  if (survey.probe === undefined) return undefined;
  const alike = (objects: readonly KubeObject[]): boolean =>
    objects.length === real.length && objects.every(({ kind }, index) => kind === real[index]?.kind);
  // The real render has held the values to their schemas.
  const standIn = { tree: new Map([...survey.probe].filter(([path]) => !SCHEMA.test(path))), folder: chart.folder };
  const attempt = (variant: Input): Promise<KubeObject[]> =>
    render(variant).catch((error) => (error instanceof KubegraftError ? [] : Promise.reject(error)));
  let probe = await attempt(standIn);

  // A chart may reject a stand-in, or generate out of their reach. Two renders then show what varies, and the
  // settings and the object's template stand for what feeds it.
  const rejected = !alike(probe);
  if (rejected || survey.randomOutsideTemplates) {
    const base = rejected ? chart : standIn;
    const tree = rewriteTemplates(base.tree, CONTRASTS);
    const contrasts = tree
      ? await Promise.all([tree, tree].map((each) => attempt({ tree: each, folder: chart.folder })))
      : [];
    const [contrast, twin] = contrasts.every(alike) ? contrasts : [];
    const other = contrast ?? (await render(base));
    if (rejected) probe = real;
    if (!alike(other)) {
      throw new KubegraftError("unstable-chart", "the chart renders a different set of objects each time", {
        place: chart.folder,
        hint: "Set the value that it generates, or patch the template.",
      });
    }
    const varying = differences(other, probe);
    const edited = new Set(varying.map(({ path }) => path[0]));
    probe = probe.map((object, index) => (edited.has(index) ? structuredClone(object) : object));
    for (const { path } of varying) {
      const template = chart.tree.get(origins[Number(path[0])]?.slice(chart.folder.length + 1) ?? "");
      const [detail, again] = [valueAt(contrast, ...path), valueAt(twin, ...path)];
      const isSteady = isDeepStrictEqual(detail, again);
      setValueAt(probe, path, placeholder(`${settings}\0${template?.data}`, isSteady ? detail : undefined));
    }
  }
  return differences(real, probe).length > 0 ? probe : undefined;
}
