import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import { removeFolder, writeTree } from "../../../src/system/files.ts";
import { CHECKOUT, SHARED } from "../../../test/support/checkout.ts";
import { generatedPlatform } from "./generate.ts";
import { execute } from "./measure.ts";

const CORPUS = join(SHARED, "corpus");
const GENERATED_PACKAGES = 45;

export const HAS_CORPUS = existsSync(join(CORPUS, "kubegraft.yaml"));

interface Settings {
  packages: Record<string, { source: { local: string }; valuesFiles?: string[]; values?: object }>;
  clusters?: Record<string, { packages: string[] }>;
}

/** A project of `local` charts in a scratch folder, with a cache of its own. */
export class Platform {
  readonly root: string;
  private readonly helm: string;

  private constructor(root: string, helm: string) {
    this.root = root;
    this.helm = helm;
  }

  /** The new platform is vendored, but not yet rendered. */
  static async create(root: string, helm: string, kind: "corpus" | "generated", scale = 1): Promise<Platform> {
    const platform = new Platform(root, helm);
    if (kind === "generated") writeTree(root, generatedPlatform(GENERATED_PACKAGES * scale));
    else cpSync(CORPUS, root, { recursive: true });
    if (kind === "corpus" && scale > 1) platform.configure((settings) => multiply(settings, scale));
    await platform.run("update", "--no-render");
    return platform;
  }

  get charts(): { name: string; folder: string; valuesFiles: string[] }[] {
    return Object.entries(this.settings.packages).map(([name, { valuesFiles = [] }]) => ({
      name,
      folder: join(this.root, "vendor", name),
      valuesFiles: valuesFiles.map((file) => join(this.root, file)),
    }));
  }

  run(...args: string[]): Promise<string> {
    return this.runWith([], args);
  }

  async peakMemory(...args: string[]): Promise<number> {
    const stderr = await this.runWith(["--import", new URL("peak-memory.mjs", import.meta.url).href], args);
    return Number(/^peak-memory (\d+)$/m.exec(stderr)?.[1]);
  }

  /** Leaves nothing for the next render to reuse: no cache, and every file to write. */
  forget(): void {
    for (const folder of [`${this.root}.cache`, join(this.root, "rendered")]) removeFolder(folder);
  }

  /** Most charts take this value. The others ignore it, and must still be rendered again. */
  changeValues(name: string, stamp: string): void {
    this.configure(({ packages }) => Object.assign(packages[name] ?? {}, { values: { podAnnotations: { stamp } } }));
  }

  /** Returns a copy with a `charts/main.ts` that edits the Deployments of these packages. */
  withApp(root: string, packages: readonly string[]): Platform {
    cpSync(this.root, root, { recursive: true });
    for (const folder of ["charts", "node_modules"]) mkdirSync(join(root, folder), { recursive: true });
    symlinkSync(CHECKOUT, join(root, "node_modules/kubegraft"));
    writeFileSync(join(root, "package.json"), '{ "type": "module" }');
    const app = `import { App, VendoredPackage } from "kubegraft";
const app = new App();
for (const name of ${JSON.stringify(packages)})
  new VendoredPackage(app, name).editAll("Deployment", ({ spec }) => void (spec.revisionHistoryLimit = 7));
app.synth();
`;
    writeFileSync(join(root, "charts/main.ts"), app);
    return new Platform(root, this.helm);
  }

  /** Returns a copy in git, with one upgrade in its working tree. */
  async withUpgrade(root: string, name: string): Promise<Platform> {
    cpSync(this.root, root, { recursive: true });
    const identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"];
    for (const args of [["init"], ["add", "--all", "--force"], [...identity, "commit", "--message=Base"]])
      await execute({ program: "git", args, cwd: root });
    const chart = join(root, this.settings.packages[name]?.source.local ?? "", "Chart.yaml");
    writeFileSync(chart, stringify({ ...parse(readFileSync(chart, "utf8")), version: "99.0.0", appVersion: "99.0.0" }));
    const copy = new Platform(root, this.helm);
    await copy.run("update", name, "--keep-generated");
    return copy;
  }

  private runWith(nodeArgs: readonly string[], args: readonly string[]): Promise<string> {
    return execute({
      program: process.execPath,
      args: [...nodeArgs, join(CHECKOUT, "dist/cli/main.js"), ...args],
      cwd: this.root,
      env: { KUBEGRAFT_CACHE: `${this.root}.cache`, PATH: dirname(this.helm) + delimiter + process.env.PATH },
      mayFindFaults: args[0] === "check",
    });
  }

  private get settings(): Settings {
    return parse(readFileSync(join(this.root, "kubegraft.yaml"), "utf8"));
  }

  private configure(change: (settings: Settings) => void): void {
    const { settings } = this;
    change(settings);
    writeFileSync(join(this.root, "kubegraft.yaml"), stringify(settings, { aliasDuplicateObjects: false }));
  }
}

/** Copies of a real chart would claim the same CRDs, so each set has a cluster. No two share a name or a cache entry. */
function multiply(settings: Settings, times: number): void {
  const originals = Object.entries(settings.packages);
  settings.packages = {};
  settings.clusters = {};
  for (let copy = 0; copy < times; copy++) {
    const copies = originals.map(([name, each]) => [`${name}-${copy}`, { ...each, releaseName: name }] as const);
    Object.assign(settings.packages, Object.fromEntries(copies));
    settings.clusters[`cluster-${copy}`] = { packages: copies.map(([name]) => name) };
  }
}
