// Carries generated patches over generated upgrades, and holds what the merge and the guard let through to an oracle.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { groupBy, splitToFit } from "../../../src/base/lists.ts";
import { type Tree, textFile } from "../../../src/base/tree.ts";
import { compareEffects } from "../../../src/patch/effect/compare.ts";
import { carryPatch, createPatch } from "../../../src/patch/index.ts";
import { type Run, runsIn } from "./items.ts";
import { ALERTS_HEAD, EDIT_NAMES, type Files, type Random, type Scenario, scenarioFor, suits } from "./scenarios.ts";
import { chartFolder, type Rendered, type Renderer, renderVariants } from "./variants.ts";

const inFolder = (folder: string, names: string): string[] => names.split(" ").map((name) => `${folder}/${name}.yaml`);

export const TEMPLATES: Record<string, readonly string[]> = {
  "kube-ovn": inFolder("templates", "ovn-CR central-deploy pinger-ds monitor-deploy nb-svc pinger-svc"),
  "victoria-metrics-k8s-stack": inFolder(
    "files/rules/generated",
    "kubernetes-storage kubernetes-system-kubelet kubernetes-resources kube-apiserver-slos node.rules",
  ),
  "cert-manager": inFolder("templates", "cainjector-rbac webhook-rbac webhook-deployment"),
  "csi-driver-nfs": inFolder("templates", "rbac-csi-nfs csi-nfs-controller csi-nfs-node"),
  "ingress-nginx": inFolder("templates", "clusterrole controller-role"),
  metallb: inFolder("templates", "rbac controller"),
};

/** `wrong` is the failure: the update would go on, and the render is not what the oracle expects. */
export type Outcome = "right" | "conflict" | "right stop" | "needless stop" | "wrong";

export interface Trial {
  readonly template: string;
  readonly scenario: Scenario;
  readonly outcome: Outcome;
  readonly stops: readonly string[];
  /** For each wrong result that was handed straight to the guard, whether the guard stopped it. */
  readonly planted: readonly boolean[];
}

interface Site {
  readonly chart: string;
  readonly path: string;
  readonly run: Run;
}

const PATHS = ["templates/edited.yaml", "templates/moved.yaml"];
const TRIES_PER_HELM_RUN = 250;

/** Runs exactly `tries` trials whose edit changes the old version's render. */
export async function runTrials(tries: number, seed: number, charts = Object.keys(TEMPLATES)): Promise<Trial[]> {
  let draws = 0;
  const random: Random = (bound) => hash("sha256", `${seed} ${draws++}`, "buffer").readUInt32BE() % bound;
  const sites = charts.flatMap(sitesIn);
  // A list is drawn as often as it has items that the edit suits.
  const choices = EDIT_NAMES.map((edit) => ({
    edit,
    sites: sites.flatMap((site) => site.run.items.filter((item) => suits(edit, item)).map(() => site)),
  })).filter(({ sites }) => sites.length > 0);

  const trials: Trial[] = [];
  while (trials.length < tries) {
    // Some edits fall in a part of a template that the default values leave out.
    const drawn = Array.from({ length: Math.ceil((tries - trials.length) * 1.15) + 5 }).flatMap((_, order) => {
      const choice = choices[random(choices.length)];
      const site = choice?.sites[random(choice.sites.length)];
      const scenario = choice && site && scenarioFor(site.run, choice.edit, random);
      return site && scenario ? [{ order, site, scenario, carried: carry(scenario) }] : [];
    });
    const judged: (Trial | undefined)[] = [];
    for (const [chart, ofChart] of groupBy(drawn, ({ site }) => site.chart)) {
      for (const batch of splitToFit(ofChart, TRIES_PER_HELM_RUN)) {
        const variants = batch.flatMap(({ scenario: { old, oldPatched, current, expected, misplaced }, carried }) =>
          [old, oldPatched, current, expected, misplaced, carried].filter((files) => files !== undefined),
        );
        const render = await renderVariants(chart, variants);
        for (const { order, site, scenario, carried } of batch) {
          judged[order] = judge(`${chart}/${site.path}`, scenario, carried, render);
        }
      }
    }
    trials.push(...judged.filter((trial) => trial !== undefined));
  }
  return trials.slice(0, tries);
}

function sitesIn(chart: string): Site[] {
  return (TEMPLATES[chart] ?? []).flatMap((path) => {
    const text = readFileSync(join(chartFolder(chart), path), "utf8");
    // A rule file holds one group, which the chart wraps in an object.
    const rules = (): string => text.slice(text.search(/^rules:/m)).replace(/^(?=.)/gm, "    ");
    return runsIn(path.startsWith("files/") ? `${ALERTS_HEAD}\n${rules()}` : text).map((run) => ({ chart, path, run }));
  });
}

/** Returns the new version with the carried patch, or undefined after a conflict. */
function carry({ old, oldPatched, current }: Scenario): Files | undefined {
  const treeOf = (files: Files): Tree => new Map(files.map((text, index) => [PATHS[index] ?? "", textFile(text)]));
  const patch = { name: "edit.diff", place: "edit.diff", data: createPatch(treeOf(old), treeOf(oldPatched)) };
  const { result } = carryPatch(patch, treeOf(old), treeOf(current));
  return result.verdict === "conflict" ? undefined : [...result.tree.values()].map(({ data }) => data.toString());
}

function judge(template: string, scenario: Scenario, carried: Files | undefined, render: Renderer): Trial | undefined {
  const [old, oldPatched, current] = [scenario.old, scenario.oldPatched, scenario.current].map(render);
  if (!old || !oldPatched || !current || isSame(old, oldPatched)) return undefined;
  const expected = scenario.expected && render(scenario.expected);
  const isRight = (files: Files): boolean => isSame(render(files), expected);
  const stopsFor = (files: Files): string[] => {
    const patched = render(files);
    if (!patched) return ["the patch now breaks the render"];
    const [before, after] = [
      { without: old, with: oldPatched },
      { without: current, with: patched },
    ];
    return compareEffects({ before, after }).stops;
  };

  const planted = [scenario.current, scenario.misplaced].flatMap((files) =>
    files && !isRight(files) ? [stopsFor(files).length > 0] : [],
  );
  if (!carried) return { template, scenario, outcome: "conflict", stops: [], planted };
  const stops = stopsFor(carried);
  const [passed, stopped] = isRight(carried)
    ? (["right", "needless stop"] as const)
    : (["wrong", "right stop"] as const);
  return { template, scenario, outcome: stops.length > 0 ? stopped : passed, stops, planted };
}

const canonicalTexts = new WeakMap<Rendered, string>();

/** Of two variables of one name the last counts. Other order is ignored, as two insertions may come in any order. */
function isSame(one: Rendered | undefined, other: Rendered | undefined): boolean {
  const canonical = (value: unknown): string => {
    if (Array.isArray(value)) return `[${value.map(canonical).sort()}]`;
    if (typeof value !== "object" || value === null) return JSON.stringify(String(value));
    const fields = Object.entries(value).map(([key, child]) => {
      const isEnv = key === "env" && Array.isArray(child);
      return `${key}:${canonical(isEnv ? [...new Map(child.map((each) => [each?.name, each])).values()] : child)}`;
    });
    return `{${fields.sort()}}`;
  };
  const textOf = (rendered: Rendered): string => {
    const text = canonicalTexts.get(rendered) ?? canonical(rendered.objects);
    canonicalTexts.set(rendered, text);
    return text;
  };
  return one !== undefined && other !== undefined && textOf(one) === textOf(other);
}

/** Describes a trial by its two diffs: the user's edit, and upstream's change. */
export function describeTrial({
  template,
  scenario: { edit, changes, old, oldPatched, current },
  stops,
}: Trial): string {
  const diffTo = (files: Files): Buffer =>
    createPatch(new Map([["file", textFile(old.join(""))]]), new Map([["file", textFile(files.join("---\n"))]]));
  return [`${template}: ${edit}; upstream: ${changes.join(", ")}`, ...stops, diffTo(oldPatched), diffTo(current)].join(
    "\n",
  );
}
