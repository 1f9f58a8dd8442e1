import { describeError, KubegraftError, messageOf } from "../../src/base/errors.ts";
import { abbreviate } from "../../src/base/text.ts";
import type { KubeObject } from "../../src/objects/object.ts";
import type { Watcher } from "../../src/system/watcher.ts";
import { renderSaved } from "../../src/update/watch.ts";
import { Bundle, CompileError, type Role } from "./bundle.ts";
import { GENERATOR, generatedObjects, ROOT, renderedObjects, runNode, SAMPLES, sampleObjects } from "./checkout.ts";
import type { Deployment } from "./deployment.ts";
import { preview } from "./preview.ts";
import { report } from "./report.ts";

/** A step stays due until it succeeds, so nothing is lost when a new save interrupts a pass. */
type LoopStep = "generate" | "typecheck" | "build" | "render";

/** The runtime's code and the objects that it was written for, which are always deployed together. */
interface RuntimeBuild {
  readonly code: Readonly<Record<Role, string>>;
  readonly generated: readonly KubeObject[];
  readonly platform: readonly KubeObject[];
}

type Bundles = Readonly<Record<Role | "generator", Bundle>>;

function stepsFor(path: string): LoopStep[] {
  if (path.startsWith(`${SAMPLES}/`)) return [];
  // A render reads the runtime's permissions, but no other code in these folders.
  if (/^src\/(gpu|nodes|kube|runtime)\//.test(path) && !path.endsWith("permissions.ts")) return ["typecheck"];
  return path.startsWith("src/") ? ["generate", "build", "render", "typecheck"] : ["generate", "render"];
}

export async function runLoop(watcher: Watcher, deployment: Deployment): Promise<never> {
  const [controller, agent, generator] = await Promise.all([
    Bundle.ofRole("controller"),
    Bundle.ofRole("agent"),
    Bundle.ofModule(GENERATOR),
  ]);
  const loop = new Loop(watcher, deployment, { controller, agent, generator });
  for (let saved: string[] = []; ; ) {
    await loop
      .pass(saved)
      .catch((error) => report("error", error instanceof KubegraftError ? describeError(error) : messageOf(error)));
    if (!watcher.outdated.aborted) report("watching", "Ctrl-C stops");
    saved = await watcher.next();
    report("saved", abbreviate(saved));
  }
}

/** Deploys each save. A build and a render take seconds, so the loop deploys a preview of their result first. */
class Loop {
  readonly #watcher: Watcher;
  readonly #deployment: Deployment;
  readonly #bundles: Bundles;
  readonly #due = new Set<LoopStep>(["generate", "render"]);
  #generated: readonly KubeObject[] = [];
  #release: RuntimeBuild | undefined;

  constructor(watcher: Watcher, deployment: Deployment, bundles: Bundles) {
    this.#watcher = watcher;
    this.#deployment = deployment;
    this.#bundles = bundles;
  }

  async pass(saved: readonly string[]): Promise<void> {
    for (const step of saved.flatMap(stepsFor)) this.#due.add(step);
    for (const bundle of Object.values(this.#bundles)) bundle.noteSaved(saved);
    const last = this.#release;
    const next = (await this.#compile()) ?? last;
    if (!next) return;

    const previewed = last && preview(last.platform, last.generated, next.generated);
    if (previewed) await this.#deploy({ ...next, platform: previewed });
    else this.#due.add("render");
    // After a compile error, a render would use the old schemas.
    if (next === last && this.#due.has("build")) return;
    if (await this.#render()) await this.#deploy({ ...next, platform: renderedObjects() });
    await this.#run("typecheck", "node_modules/typescript/bin/tsc", "--noEmit");
  }

  async #compile(): Promise<Omit<RuntimeBuild, "platform"> | undefined> {
    const bundles = this.#bundles;
    // Every build must end, even if one fails, before the next save marks the bundles as out of date.
    const builds = [bundles.controller.code(), bundles.agent.code(), bundles.generator.code()] as const;
    await Promise.allSettled(builds);
    try {
      const [controller, agent, generator] = await Promise.all(builds);
      if (this.#due.has("generate")) this.#generated = generatedObjects(generator);
      this.#due.delete("generate");
      return { code: { controller, agent }, generated: this.#generated };
    } catch (error) {
      if (!(error instanceof CompileError)) throw error;
      report("error", `${error.message}The last good build keeps running.`);
      return undefined;
    }
  }

  async #deploy(release: RuntimeBuild): Promise<void> {
    this.#release = release;
    await this.#deployment.bringTo({ ...release, samples: sampleObjects });
  }

  /** Builds and renders if a render is due. Returns whether that produced a render of the latest save. */
  async #render(): Promise<boolean> {
    if (!this.#due.has("render") || !(await this.#run("build", "scripts/build.mjs"))) return false;
    const { outdated } = this.#watcher;
    const kubegraft = (...args: string[]): Promise<boolean> =>
      runNode("render", ["dist/cli/main.js", ...args], outdated);
    if (!(await renderSaved(ROOT, this.#watcher, kubegraft)) || outdated.aborted) return false;
    return this.#due.delete("render");
  }

  /** Runs the step if it is due, and returns whether the step is now done. */
  async #run(step: LoopStep, ...args: string[]): Promise<boolean> {
    if (this.#due.has(step) && (await runNode(step, args, this.#watcher.outdated))) this.#due.delete(step);
    return !this.#due.has(step);
  }
}
