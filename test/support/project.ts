import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import YAML from "yaml";
import { readDocuments } from "../../src/objects/read-yaml.ts";
import { readTree, removeFolder, writeTree } from "../../src/system/files.ts";
import { withBytecode } from "./bytecode.ts";
import { CHECKOUT } from "./checkout.ts";
import { tempFolder, textsOf, treeOf } from "./folders.ts";
import { tool } from "./readers.ts";

export { CHECKOUT };
export const CLI = join(CHECKOUT, "dist/cli/main.js");

/** A user's repository in a temporary folder, driven through the built CLI. */
export class TestProject {
  readonly root: string;
  cli = CLI;
  /** Each project starts with no work in its cache. Extra certificates would slow every start of Node. */
  env: NodeJS.ProcessEnv = { KUBEGRAFT_CACHE: withBytecode(tempFolder()), NODE_EXTRA_CA_CERTS: undefined };

  constructor(config?: object | string, files: Record<string, string> = {}) {
    this.root = tempFolder(files);
    if (config !== undefined) this.configure(config);
  }

  configure(config: object | string) {
    this.write({ "kubegraft.yaml": typeof config === "string" ? config : YAML.stringify(config) });
  }

  /** Changes `kubegraft.yaml` in place. */
  reconfigure(change: (config) => void) {
    const config = YAML.parse(this.read("kubegraft.yaml"));
    change(config);
    this.configure(config);
  }

  emptyCache() {
    this.env.KUBEGRAFT_CACHE = withBytecode(tempFolder());
  }

  path = (path: string) => join(this.root, path);
  has = (path: string) => existsSync(this.path(path));
  read = (path: string) => readFileSync(this.path(path), "utf8");
  write = (files: Record<string, string>) => writeTree(this.root, treeOf(files));
  remove = (path: string) => removeFolder(this.path(path));
  /** Every file below a folder, as text. */
  files = (folder = ".") => textsOf(readTree(this.path(folder)));

  /** Replaces text that must be there. */
  edit(path: string, from: string | RegExp, to: string) {
    expect(this.read(path)).toMatch(from);
    this.write({ [path]: this.read(path).replace(from, to) });
  }

  /** Replaces a whole folder, as a new upstream release does. */
  replace(folder: string, files: Record<string, string>) {
    this.remove(folder);
    writeTree(this.path(folder), treeOf(files));
  }

  /** Lets `charts/main.ts` import kubegraft and cdk8s. */
  installLibrary() {
    mkdirSync(this.path("node_modules"));
    symlinkSync(CHECKOUT, this.path("node_modules/kubegraft"));
    for (const name of ["cdk8s", "cdk8s-plus-28", "constructs"])
      symlinkSync(join(CHECKOUT, "node_modules", name), this.path(`node_modules/${name}`));
  }

  /** The rendered objects below a folder of `rendered/`, without the kustomization files. */
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into any field
  objects(folder = "default/packages"): any[] {
    return Object.entries(this.files(`rendered/${folder}`))
      .filter(([path]) => !/(^|\/)kustomization\.yaml$/.test(path))
      .flatMap(([path, text]) => readDocuments(text, path).map(({ value }) => value));
  }

  object(kind: string, name: string, folder?: string) {
    const found = this.objects(folder).filter((object) => object.kind === kind && object.metadata.name === name);
    expect(found, `${kind} ${name}`).toHaveLength(1);
    return found[0];
  }

  async start(args: string[], nodeArgs: string[] = []) {
    const tools = await Promise.all([tool("helm"), tool("kustomize"), tool("sops")]);
    const env = { ...process.env, PATH: [...tools.map(dirname), process.env.PATH].join(":"), ...this.env };
    return spawn(process.execPath, [...nodeArgs, this.cli, "-C", this.root, ...args], {
      env,
      stdio: ["ignore", "pipe", "pipe"],
    });
  }

  async run(...args: string[]) {
    const child = await this.start(args);
    const result = { code: 0, stdout: "", stderr: "" };
    child.stdout.on("data", (chunk) => (result.stdout += chunk));
    child.stderr.on("data", (chunk) => (result.stderr += chunk));
    [result.code] = await once(child, "close");
    // They come when the machine is slow.
    result.stderr = result.stderr.replace(/^progress: .*\n/gm, "");
    expect(result.stderr, "a stack trace").not.toMatch(/^\s+at .*:\d+:\d+/m);
    return result;
  }

  async exits(code: number, ...args: string[]) {
    const result = await this.run(...args);
    expect(result.code, `kubegraft ${args.join(" ")}\n${result.stderr}${result.stdout}`).toBe(code);
    return result;
  }

  ok = (...args: string[]) => this.exits(0, ...args);

  async json(...args: string[]) {
    return JSON.parse((await this.run(...args, "--format", "json")).stdout);
  }

  /** Runs a command that must fail and change no file. Returns what it printed on standard error. */
  async refuses(code: number, ...args: string[]) {
    const before = this.committable();
    const { stderr } = await this.exits(code, ...args);
    expect(this.committable()).toEqual(before);
    return stderr;
  }

  /** All that kubegraft keeps in git. */
  committable() {
    const lock = this.has("kubegraft.lock") && this.read("kubegraft.lock");
    return {
      lock,
      config: this.read("kubegraft.yaml"),
      vendor: this.files("vendor"),
      patches: this.files("patches"),
      rendered: this.files("rendered"),
    };
  }
}

/** A project with one `local` package for each entry, whose files are under `upstream/NAME`. */
export function localProject(
  upstreams: Record<string, Record<string, string>>,
  settings: Record<string, object> = {},
  top: object = {},
) {
  const packages = Object.keys(upstreams).map((name) => [
    name,
    { source: { local: `upstream/${name}` }, ...settings[name] },
  ]);
  const project = new TestProject({ packages: Object.fromEntries(packages), ...top });
  for (const [name, files] of Object.entries(upstreams)) project.replace(`upstream/${name}`, files);
  return project;
}
