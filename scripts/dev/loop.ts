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

/** Each stays due until it has succeeded, so a pass that a new save cuts short loses nothing. */
type Step = "generate" | "typecheck" | "build" | "render";

/** Programs and the objects that they were written for. One is never deployed without the other. */
interface Release {
  readonly code: Readonly<Record<Role, string>>;
  readonly generated: readonly KubeObject[];
  readonly platform: readonly KubeObject[];
}

type Bundles = Readonly<Record<Role | "generator", Bundle>>;

function stepsFor(path: string): Step[] {
  if (path.startsWith(`${SAMPLES}/`)) return [];
  // The render reads the rights of the runtime, and none of its other code.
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

/** A build and a render take seconds, so a preview of their result goes first, and they follow to confirm it. */
class Loop {
  readonly #watcher: Watcher;
  readonly #deployment: Deployment;
  readonly #bundles: Bundles;
  readonly #due = new Set<Step>(["generate", "render"]);
  #generated: readonly KubeObject[] = [];
  #release: Release | undefined;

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
    // With a compile error in the generator, a render would be of the old schemas.
    if (next === last && this.#due.has("build")) return;
    if (await this.#render()) await this.#deploy({ ...next, platform: renderedObjects() });
    await this.#run("typecheck", "node_modules/typescript/bin/tsc", "--noEmit");
  }

  async #compile(): Promise<Omit<Release, "platform"> | undefined> {
    const bundles = this.#bundles;
    // All must end before the next save marks them as out of date.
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

  async #deploy(release: Release): Promise<void> {
    this.#release = release;
    await this.#deployment.bringTo({ ...release, samples: sampleObjects });
  }

  /** Whether there is a new render, of what is saved now. */
  async #render(): Promise<boolean> {
    if (!this.#due.has("render") || !(await this.#run("build", "scripts/build.mjs"))) return false;
    const { outdated } = this.#watcher;
    const kubegraft = (...args: string[]): Promise<boolean> =>
      runNode("render", ["dist/cli/main.js", ...args], outdated);
    if (!(await renderSaved(ROOT, this.#watcher, kubegraft)) || outdated.aborted) return false;
    return this.#due.delete("render");
  }

  /** Whether the step is now done. */
  async #run(step: Step, ...args: string[]): Promise<boolean> {
    if (this.#due.has(step) && (await runNode(step, args, this.#watcher.outdated))) this.#due.delete(step);
    return !this.#due.has(step);
  }
}
