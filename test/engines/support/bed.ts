import { afterAll, beforeAll } from "vitest";
import { type UntilOptions, until } from "../../../testbed/cluster/until.ts";
import { ACCOUNTS } from "../../../testbed/engines/accounts.ts";
import { type Bed, type BedOptions, startBed } from "../../../testbed/engines/bed.ts";
import { ageKeys } from "../../support/age.ts";
import { TestProject } from "../../support/project.ts";
import { shared } from "../../support/shared.ts";
import { isBookkeeping, LiveObjects } from "./objects.ts";
import { Site, type SiteOptions, WAIT_SECONDS } from "./site.ts";

export { ENGINES, type Engine, NODES } from "../../../testbed/engines/bed.ts";

export type TestBedOptions = Partial<Omit<BedOptions, "crdFolder" | "ageKey">>;

/** Concurrent tests can share a bed, if each has its own site, namespaces and cluster-wide names. */
export class TestBed extends LiveObjects {
  /** Both engines can decrypt what is encrypted for this recipient. */
  age = { key: "", recipient: "" };
  #bed: Bed | undefined;
  #sites = 0;

  async start({ engines = [], ...options }: TestBedOptions) {
    this.age = await ageKeys();
    this.#bed = await startBed({ ...options, engines, crdFolder: shared("crds"), ageKey: this.age.key });
    return this;
  }

  async stop() {
    await this.#bed?.cluster.stop();
  }

  get cluster() {
    return this.#started.cluster;
  }

  /** Puts the project in a new git repository that the bed serves. */
  site(project = new TestProject({ packages: {} }), options: SiteOptions = {}) {
    const name = `site-${++this.#sites}`;
    return new Site(this, name, this.#started.git.create(name), project, options);
  }

  helm = (...args: string[]) => this.#started.helm(...args);
  killNode = (name: string) => this.cluster.kubelets.kill(name);
  reviveNode = (name: string) => this.cluster.kubelets.revive(name);
  logs = (filter?: string | RegExp, lines?: number) => this.#started.processes.logs(filter, lines);

  runs(namespace?: string) {
    return this.#started.runs.filter((run) => namespace === undefined || run.namespace === namespace);
  }

  /** Returns the writes by the engines and by Helm that the API server accepted, without dry runs and bookkeeping. */
  writes(namespace?: string) {
    return this.cluster.audit
      .writes()
      .filter(({ account }) => (ACCOUNTS as readonly string[]).includes(account))
      .filter(({ status, uri }) => status < 300 && !uri.includes("dryRun="))
      .filter(({ group, resource }) => !isBookkeeping(group, resource.split("/")[0] ?? ""))
      .filter((write) => namespace === undefined || write.namespace === namespace)
      .map(({ account, verb, resource, namespace, name }) => ({ account, verb, resource, namespace, name }));
  }

  /** Its failure shows what the engines last logged. */
  until: typeof until = (condition, options: UntilOptions = {}) =>
    until(condition, {
      seconds: WAIT_SECONDS,
      ...options,
      context: () => [options.context?.() ?? "", this.logs("", 8)].join("\n"),
    });

  get #started() {
    if (this.#bed === undefined) throw new Error("the bed has not started: use it inside a test or a hook");
    return this.#bed;
  }
}

export const startTestBed = (options: TestBedOptions = {}) => new TestBed().start(options);

/** Returns a bed that runs for the tests of the enclosing suite. */
export function useBed(options: TestBedOptions = {}) {
  const bed = new TestBed();
  beforeAll(async () => void (await bed.start(options)));
  afterAll(() => bed.stop());
  return bed;
}
