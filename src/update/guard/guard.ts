import { KubegraftError, placedMessage } from "../../base/errors.ts";
import { remember } from "../../base/parallel.ts";
import { changedPaths, type Tree } from "../../base/tree.ts";
import { identityOf } from "../../objects/object.ts";
import { compareEffects, type EffectVerdict, type SteadyRender } from "../../patch/effect/compare.ts";
import type { WithAndWithout } from "../../patch/effect/histories.ts";
import type { Release } from "../../project/clusters.ts";
import { vendorFolder } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { cachedLoad } from "../../render/cache.ts";
import { loadPackage } from "../../render/load/load.ts";
import { RenderedPackage } from "../../render/output/rendered-package.ts";
import type { PatchStep } from "../series.ts";

export interface EffectFinding {
  readonly step: PatchStep;
  readonly message: string;
  readonly stops: boolean;
}

/** Text that merges can still be wrong, so this compares each patch's effect before and after, in every cluster. */
export async function guardEffects(
  project: Project,
  name: string,
  steps: readonly PatchStep[],
): Promise<EffectFinding[]> {
  const findings = new Map<string, EffectFinding>();
  for (const release of project.clusters
    .flatMap(({ releases }) => releases)
    .filter(({ vendored }) => vendored === name)) {
    const render = previewer(project, release);
    for (const step of steps) {
      const { before, result } = step;
      if (before === undefined || result.verdict === "conflict" || result.verdict === "upstream") continue;
      const changed = changedPaths(before.without, step.base);
      if (changed.length === 0) continue;
      // Only a warning is due when the patch sits in unchanged files, or when the user has just placed it by hand.
      const mayStop = !step.byHand && changedPaths(before.without, before.with).some((path) => changed.includes(path));
      const { stops, warnings } = await judge(render, before, { without: step.base, with: result.tree });
      for (const message of [...stops, ...warnings]) {
        findings.set(`${step.patch.name} ${message}`, {
          step,
          message,
          stops: stops.includes(message) && mayStop,
        });
      }
    }
  }
  return [...findings.values()];
}

type Preview = (tree: Tree) => Promise<SteadyRender | KubegraftError>;

async function judge(
  render: Preview,
  before: WithAndWithout<Tree>,
  after: WithAndWithout<Tree>,
): Promise<EffectVerdict> {
  const [oldWithout, oldWith, newWithout, newWith] = await Promise.all([
    render(before.without),
    render(before.with),
    render(after.without),
    render(after.with),
  ]);
  if (oldWithout instanceof Error || oldWith instanceof Error || newWithout instanceof Error) {
    // The package may render only with this patch or a later one. The render of the whole series will tell.
    return {
      stops: [],
      warnings: ["its effect could not be compared, as the package does not render at this point of the series"],
    };
  }
  if (newWith instanceof Error)
    return {
      stops: [`the patch now breaks the render: ${placedMessage(newWith)}`],
      warnings: [],
    };
  return compareEffects({
    before: { without: oldWithout, with: oldWith },
    after: { without: newWithout, with: newWith },
  });
}

function previewer(project: Project, release: Release): Preview {
  const { releases = [] } = project.clusters.find(({ name }) => name === release.cluster) ?? {};
  const dependencies = new Map(
    releases
      .filter(({ name }) => release.dependsOn.includes(name))
      .map((each) => [each, new RenderedPackage(project.root, each.cluster, each.name).kinds]),
  );
  const load = cachedLoad(loadPackage);
  const previews = new Map<Tree, ReturnType<Preview>>();
  return (tree) =>
    remember(previews, tree, async () => {
      try {
        const loaded = await load({ project, release, dependencies }, { tree, folder: vendorFolder(release.vendored) });
        // Steady objects hold no random value, so whatever differs between two renders is a real change.
        const objects = loaded.steady ?? loaded.objects;
        const duplicateKeys = objects.flatMap((object, at) =>
          loaded.duplicateKeys
            .filter(({ index }) => index === at)
            .map(({ key }) => ({ object: identityOf(object), key })),
        );
        return { objects, duplicateKeys };
      } catch (error) {
        if (error instanceof KubegraftError) return error;
        throw error;
      }
    });
}
