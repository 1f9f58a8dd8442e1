// Times kubegraft against `helm template` and its peers, interleaved, and exits 1 if it misses a budget.
// docs/benchmarks.md has the method.
import { availableParallelism, cpus, loadavg } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { median } from "../../src/base/lists.ts";
import { remember } from "../../src/base/parallel.ts";
import { withTempFolder } from "../../src/system/files.ts";
import { type Sample, timed } from "./render/measure.ts";
import { cdk8s, helmfile, helmTemplate, kustomize, tool } from "./render/peers.ts";
import { HAS_CORPUS, Platform } from "./render/platform.ts";

const BASELINE = "`helm template`";
const COLD = "`render`, empty cache";
const UNCHANGED = "`render`, nothing changed";
const VALUES = "`render`, one package's values changed";
const APP_UNCHANGED = "`render` with an app, nothing changed";
const APP_COLD = "`render` with an app, empty cache";
const FIRST_CHECK = "`check`, first after a render";
const CHECK = "`check`, again";
const DIFF = "`diff` of one upgrade";
const KUSTOMIZE = "`kustomize build --enable-helm`";
const CDK8S = "cdk8s `Helm`";

/** Each budget is a wall time divided by the baseline's. */
const BUDGETS = new Map([
  [COLD, 1.4],
  [UNCHANGED, 0.17],
  [VALUES, 0.25],
  [APP_COLD, 1.4],
  [APP_UNCHANGED, 0.4],
  [FIRST_CHECK, 0.5],
  [CHECK, 0.5],
  [DIFF, 0.5],
]);
const SCALE = 10;
const MAX_GROWTH = 11;
const MAX_MEMORY = 1e9;

const { values: flags } = parseArgs({
  options: {
    generated: { type: "boolean", default: !HAS_CORPUS },
    rounds: { type: "string", default: "7" },
    "no-peers": { type: "boolean", default: false },
    "no-scale": { type: "boolean", default: false },
  },
});
const kind = flags.generated ? "generated" : "corpus";
const rounds = Number(flags.rounds);

const samples = new Map<string, Sample[]>();
const middle = (title: string, what: keyof Sample = "wall"): number =>
  median(samples.get(title)?.map((sample) => sample[what]) ?? []);

async function sample(title: string, work: () => Promise<unknown>): Promise<void> {
  const taken = await timed(work);
  remember(samples, title, () => []).push(taken);
}

function verdict(isMet: boolean): string {
  if (!isMet) process.exitCode = 1;
  return isMet ? "met" : "**missed**";
}

function row(...cells: (string | number)[]): void {
  console.log(`| ${cells.map((cell) => (typeof cell === "number" ? cell.toFixed(2) : cell)).join(" | ")} |`);
}

async function compare(platform: Platform, scratch: string): Promise<void> {
  const names = platform.charts.map(({ name }) => name);
  const baseline = await helmTemplate(platform);
  const peers = flags["no-peers"] ? [] : Object.entries({ helmfile, [KUSTOMIZE]: kustomize, [CDK8S]: cdk8s });
  await platform.run("render");
  const upgraded = await platform.withUpgrade(join(scratch, "upgraded"), kind === "corpus" ? "cert-manager" : "app3");
  const edited = kind === "corpus" ? ["cert-manager", "grafana-operator", "ingress-nginx"] : ["app1", "app2", "app3"];
  const withApp = platform.withApp(join(scratch, "with-app"), edited);

  for (let round = 0; round < rounds; round++) {
    console.error(`round ${round + 1} of ${rounds}`);
    await sample(BASELINE, baseline);
    platform.forget();
    await sample(COLD, () => platform.run("render"));
    await sample(FIRST_CHECK, () => platform.run("check"));
    withApp.forget();
    await sample(APP_COLD, () => withApp.run("render"));
    await sample(BASELINE, baseline);
    for (let repeat = 0; repeat < 2; repeat++) {
      await sample(UNCHANGED, () => platform.run("render"));
      await sample(APP_UNCHANGED, () => withApp.run("render"));
      await sample(CHECK, () => platform.run("check"));
      await sample(DIFF, () => upgraded.run("diff"));
    }
    // Over all rounds, each package has one turn.
    for (const name of names.filter((_, index) => index % rounds === round)) {
      platform.changeValues(name, String(round));
      await sample(VALUES, () => platform.run("render", "--keep-generated"));
    }
    for (const [title, peer] of peers) await sample(title, await peer(platform, scratch));
  }

  console.log("\n| Work | Wall s | Range | CPU s | Over the baseline | Budget | |\n|---|--:|--:|--:|--:|--:|---|");
  for (const title of [BASELINE, ...BUDGETS.keys(), ...peers.map(([name]) => name)]) {
    const walls = samples.get(title)?.map(({ wall }) => wall) ?? [];
    const range = `${Math.min(...walls).toFixed(2)}–${Math.max(...walls).toFixed(2)}`;
    const [ratio, budget] = [middle(title) / middle(BASELINE), BUDGETS.get(title)];
    const judged = budget
      ? [budget, verdict(ratio <= budget)]
      : [KUSTOMIZE, CDK8S].includes(title)
        ? ["slower than `render`", verdict(middle(title) > middle(COLD))]
        : ["", ""];
    row(title, middle(title), range, middle(title, "cpu"), ratio, ...judged);
  }
}

async function scaleUp(large: Platform): Promise<void> {
  console.log(
    `\n| At ${large.charts.length} packages | Wall s | CPU s | Growth | Peak MB | |\n|---|--:|--:|--:|--:|---|`,
  );
  large.forget();
  const steps = [
    [COLD, "render"],
    [UNCHANGED, "render"],
    [FIRST_CHECK, "check"],
    [CHECK, "check"],
  ] as const;
  for (const [title, command] of steps) {
    let memory = Number.NaN;
    const { wall, cpu } = await timed(async () => (memory = await large.peakMemory(command)));
    const growth = wall / middle(title);
    row(
      title,
      wall,
      cpu,
      growth.toFixed(1),
      (memory / 1e6).toFixed(0),
      verdict(growth <= MAX_GROWTH && memory < MAX_MEMORY),
    );
  }
}

await withTempFolder(async (scratch) => {
  const helm = await tool("helm");
  const platform = await Platform.create(join(scratch, "platform"), helm, kind);
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`;
  console.log(`The ${kind} platform, ${platform.charts.length} charts. ${machine}, load ${loadavg()[0]?.toFixed(1)}.`);
  await compare(platform, scratch);
  if (!flags["no-scale"]) await scaleUp(await Platform.create(join(scratch, "large"), helm, kind, SCALE));
});
