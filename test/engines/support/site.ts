import { appendFileSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readDocuments } from "../../../src/objects/read-yaml.ts";
import { until } from "../../../testbed/cluster/until.ts";
import { namespaceObject } from "../../../testbed/engines/accounts.ts";
import { ARGO_NAMESPACE } from "../../../testbed/engines/argo.ts";
import type { Engine } from "../../../testbed/engines/bed.ts";
import { FLUX_NAMESPACE } from "../../../testbed/engines/flux.ts";
import type { ServedRepository } from "../../../testbed/engines/git-server.ts";
import { tempFolder } from "../../support/folders.ts";
import { gitRepository, type TestRepository } from "../../support/git.ts";
import type { TestProject } from "../../support/project.ts";
import type { Live, LiveObjects } from "./objects.ts";
import { DRIVERS, type Unit } from "./units.ts";

/** This limit catches hangs and measures nothing. The engines share the machine with several control planes. */
export const WAIT_SECONDS = 400;

export interface SiteOptions {
  /** The project's settings are pointed at this engine. */
  readonly engine?: Engine;
  /** The project is moved to this subfolder of the repository. */
  readonly folder?: string;
  /** The units go in `flux-system` or `argocd`, where a bed has room for one site. */
  readonly stock?: boolean;
}

export interface WaitOptions {
  /** The default is the engine that was bootstrapped last. */
  readonly engine?: Engine;
  /** The default is the last commit. */
  readonly sha?: string;
  readonly seconds?: number;
  /** The wait ignores the units with these names. */
  readonly except?: readonly string[];
}

export interface Host extends LiveObjects {
  readonly age: { key: string };
  logs(filter?: string | RegExp, lines?: number): string;
}

/** A site is one project in a git repository that a bed serves. */
export class Site {
  readonly project: TestProject;
  readonly url: string;
  readonly git: TestRepository["git"];
  readonly #bed: Host;
  readonly #name: string;
  readonly #options: SiteOptions;
  #engine: Engine | undefined;

  constructor(bed: Host, name: string, served: ServedRepository, project: TestProject, options: SiteOptions) {
    this.#bed = bed;
    this.#name = name;
    this.#options = options;
    this.project = project;
    this.url = served.url;
    const top = options.folder ? moveBelow(project, options.folder) : project.root;
    this.git = gitRepository(top).git;
    this.git("remote", "add", "origin", served.path);
    mkdirSync(join(top, ".git/info"), { recursive: true });
    appendFileSync(join(top, ".git/info/exclude"), "node_modules\n");
    if (options.engine) this.configure(options.engine);
  }

  namespaceOf(engine: Engine) {
    return this.#options.stock ? { flux: FLUX_NAMESPACE, argo: ARGO_NAMESPACE }[engine] : this.#name;
  }

  /** Adds to `kubegraft.yaml` what the engine needs to find this site. */
  configure(engine: Engine) {
    const settings = {
      ...(engine === "argo" && { repo: this.url }),
      ...(!this.#options.stock && { namespace: this.#name }),
    };
    if (Object.keys(settings).length > 0)
      this.project.reconfigure((config) => Object.assign(config, { [engine]: { ...config[engine], ...settings } }));
  }

  head = () => this.git("rev-parse", "HEAD");

  /** Commits everything, pushes it, and returns the commit's id. No engine is told. */
  async push(message = "Change the platform") {
    this.git("add", "--all");
    this.git("commit", "--quiet", "--allow-empty", "--message", message);
    this.git("push", "--quiet", "origin", "main");
    return this.head();
  }

  async revert(sha = "HEAD") {
    this.git("revert", "--no-commit", sha);
    return this.push(`Revert ${sha}`);
  }

  /** Applies the root that kubegraft rendered. */
  async bootstrap(engine: Engine, cluster = "default") {
    const path = `rendered/${cluster}/root/${engine}.yaml`;
    const objects = readDocuments(this.project.read(path), path).map(({ value }) => value);
    await this.install(engine, ...objects);
  }

  /** Applies the root that a user of version 0.1 wrote by hand, or one like it for another path. */
  async bootstrapByHand(engine: Engine, cluster = "default", folder = `rendered/${cluster}/${engine}`) {
    const metadata = { name: "kubegraft.root", namespace: this.namespaceOf(engine) };
    const path = posix.join(this.#options.folder ?? ".", folder);
    const sourceRef = { kind: "GitRepository", name: "flux-system" };
    const roots = {
      flux: {
        apiVersion: "kustomize.toolkit.fluxcd.io/v1",
        kind: "Kustomization",
        spec: { sourceRef, path: `./${path}`, interval: "10m", prune: true, deletionPolicy: "Orphan" },
      },
      argo: {
        apiVersion: "argoproj.io/v1alpha1",
        kind: "Application",
        spec: {
          project: "default",
          source: { repoURL: this.url, path },
          destination: { server: "https://kubernetes.default.svc", namespace: metadata.namespace },
          syncPolicy: { automated: { prune: true } },
        },
      },
    };
    await this.install(engine, { ...roots[engine], metadata });
  }

  /** Applies any root objects, after what an installed engine already has: its namespace, and Flux's source and key. */
  async install(engine: Engine, ...objects: Live[]) {
    this.#engine = engine;
    for (const { kind, metadata, spec } of objects) {
      const { namespace } = metadata;
      if (namespace && !(await this.#bed.exists("Namespace", namespace)))
        await this.#bed.apply(namespaceObject(namespace));
      if (kind !== "Kustomization") continue;
      await this.#bed.apply(
        {
          apiVersion: "v1",
          kind: "Secret",
          metadata: { name: "sops-age", namespace },
          stringData: { "age.agekey": this.#bed.age.key },
        },
        {
          apiVersion: "source.toolkit.fluxcd.io/v1",
          kind: "GitRepository",
          metadata: { name: spec.sourceRef.name, namespace: spec.sourceRef.namespace ?? namespace },
          spec: { url: this.url, ref: { branch: "main" }, interval: "1m" },
        },
      );
    }
    await this.#bed.apply(...objects);
  }

  units(engine?: Engine, sha = this.head()) {
    return this.#driver(engine).units(this.#bed, this.url, sha);
  }

  async unit(name: string, engine?: Engine) {
    return (await this.units(engine)).find((unit) => unit.name === name);
  }

  /** Tells the engine of the last push, as the git host's webhook would. `only` chooses among Argo CD's Applications. */
  async nudge({ engine, only }: { engine?: Engine; only?: readonly string[] } = {}) {
    await this.#driver(engine).nudge(this.#bed, this.url, only);
  }

  /** Nudges the engine once, and waits until every unit is ready at the commit. */
  async synced(given: string | WaitOptions = {}) {
    const options = typeof given === "string" ? { sha: given } : given;
    await this.nudge(options);
    await this.#untilAll("be ready", options, ({ ready }) => ready);
  }

  /** Forces one reconciliation of every unit, and waits until each has had it and, by default, is ready. */
  async reconcileAll({ ready = true, ...options }: WaitOptions & { ready?: boolean } = {}) {
    const driver = this.#driver(options.engine);
    const handled = new Map<string, (later: Live) => boolean>();
    for (const { name, object } of await this.units(options.engine))
      handled.set(name, await driver.force(this.#bed, object));
    const isDone = (unit: Unit) => (handled.get(unit.name)?.(unit.object) ?? true) && (unit.ready || !ready);
    await this.#untilAll("reconcile", options, isDone);
  }

  async #untilAll(aim: string, options: WaitOptions, isDone: (unit: Unit) => boolean) {
    const { engine, sha = this.head(), seconds = WAIT_SECONDS, except = [] } = options;
    let units: Unit[] = [];
    const allDone = async () => {
      units = (await this.units(engine, sha)).filter(({ name }) => !except.includes(name));
      // The reads are spaced out, since the list of a large platform is costly.
      await sleep(units.length * 10);
      return units.length > 0 && units.every(isDone);
    };
    await until(allDone, { what: `every unit to ${aim} at ${sha.slice(0, 7)}`, seconds }).catch(async (error) => {
      const done = units.filter(isDone).map(({ name }) => name);
      const lines = [
        error.message.trim(),
        ...units.filter((unit) => !isDone(unit)).map(({ name, message }) => `${name}: ${message.slice(0, 1000)}`),
        `These units are done: ${done.join(", ") || "none"}`,
        ...(await this.#waitingPods()),
        this.#bed.logs(this.#options.stock ? "" : `${this.#name}\\b`, 8),
      ];
      throw new Error(lines.join("\n"));
    });
  }

  async #waitingPods() {
    return (await this.#bed.list("Pod"))
      .filter(({ status }) => status.phase === "Pending")
      .map(({ metadata, status: { initContainerStatuses = [], containerStatuses = [], conditions = [] } }) => {
        const waits = [...initContainerStatuses, ...containerStatuses].map(({ state }) => state.waiting);
        const reason = [...waits, ...conditions].find((each) => each?.message)?.message ?? "no reason is given";
        return `Pod ${metadata.namespace}/${metadata.name} waits: ${reason}`;
      });
  }

  #driver(engine = this.#engine) {
    if (engine === undefined) throw new Error("the site has not been bootstrapped");
    return DRIVERS[engine];
  }
}

/** Moves the project into a subfolder of a new folder, and returns the new folder. */
function moveBelow(project: TestProject, folder: string) {
  const top = tempFolder();
  const root = join(top, folder);
  mkdirSync(dirname(root), { recursive: true });
  renameSync(project.root, root);
  Object.assign(project, { root });
  return top;
}
