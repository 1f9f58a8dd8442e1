import { type KubeObject, setValueAt } from "../objects/object.ts";
import { KubegraftError } from "../project/errors.ts";
import { sha256 } from "../project/tree.ts";
import { type ChartSurvey, rewriteTemplates } from "./chart.ts";
import { differences } from "./differences.ts";
import type { Output } from "./manifests.ts";
import type { Input } from "./programs.ts";
import { CONTRASTS } from "./stand-ins.ts";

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
  const renderAgain = async (variant: Input): Promise<KubeObject[]> => {
    const tree = rewriteTemplates(variant.tree, CONTRASTS);
    const contrast = tree && (await attempt({ tree, folder: chart.folder }));
    return contrast && alike(contrast) ? contrast : render(variant);
  };
  let probe = await attempt(standIn);

  // A chart may reject a stand-in, or generate out of their reach. Two renders then show what varies, and the
  // settings and the object's template stand for what feeds it.
  const rejected = !alike(probe);
  if (rejected || survey.randomOutsideTemplates) {
    const other = rejected ? real : await renderAgain(standIn);
    if (rejected) probe = await renderAgain(chart);
    if (!alike(probe) || !alike(other)) {
      throw new KubegraftError("unstable-chart", "the chart renders a different set of objects each time", {
        place: chart.folder,
        hint: "Set the value that it generates, or patch the template.",
      });
    }
    const varying = differences([...other], probe);
    const edited = new Set(varying.map(({ path }) => path[0]));
    probe = probe.map((object, index) => (edited.has(index) ? structuredClone(object) : object));
    for (const { path } of varying) {
      const template = chart.tree.get(origins[Number(path[0])]?.slice(chart.folder.length + 1) ?? "");
      setValueAt(probe, path, `generated-${sha256(`${settings}\0${template?.data}`).slice(-16)}`);
    }
  }
  return differences(real, probe).length > 0 ? probe : undefined;
}
