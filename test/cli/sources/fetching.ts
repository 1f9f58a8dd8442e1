import { join } from "node:path";
import { afterEach, beforeEach, vi } from "vitest";
import { KubegraftError } from "../../../src/base/errors.ts";
import { fetchPackage } from "../../../src/prepare/upstream.ts";
import { configSchema } from "../../../src/project/config/schema.ts";
import { type LockedPackage, lockSchema } from "../../../src/project/lock-schema.ts";
import { sourceOf } from "../../../src/sources/kinds.ts";
import type { FetchOptions, SourceContext } from "../../../src/sources/source.ts";
import { tempFolder, textsOf } from "../../support/folders.ts";

interface Settings extends Partial<FetchOptions>, Partial<SourceContext> {
  readonly previous?: LockedPackage;
  readonly prepare?: unknown[];
}

/** Gives the test a home folder with just these files, so that no setting of this machine is read. */
export function useHome(files: Record<string, string> = {}): string {
  const home = tempFolder(files);
  const paths = {
    HOME: "",
    XDG_CONFIG_HOME: ".config",
    NETRC: ".netrc",
    HELM_CONFIG_HOME: "helm",
    HELM_REPOSITORY_CONFIG: "helm/repositories.yaml",
    HELM_REGISTRY_CONFIG: "helm/registry.json",
    DOCKER_CONFIG: "docker",
    GIT_CONFIG_GLOBAL: ".gitconfig",
  };
  for (const [name, path] of Object.entries(paths)) vi.stubEnv(name, join(home, path));
  for (const name of ["GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"])
    vi.stubEnv(name, undefined);
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
  // Nothing listens on port 1, so a request that would leave loopback fails without doing so.
  useProxy("http://127.0.0.1:1");
  return home;
}

export function useProxy(url: string): void {
  for (const name of ["http_proxy", "https_proxy"]) vi.stubEnv(name, url);
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, undefined);
}

beforeEach(() => void useHome());
afterEach(() => void vi.unstubAllEnvs());

/** Fetches a package as configured, passing its lock entry through JSON and the lock's schema. */
export async function fetched(source: unknown, settings: Settings = {}) {
  const { previous, prepare, mode = "newest", acceptChanged, ...context } = settings;
  const { app } = configSchema.parse({ packages: { app: { source, prepare } } }).packages;
  if (app === undefined) throw new Error("the schema dropped the package");
  const notices: string[] = [];
  const { tree, locked } = await fetchPackage(
    app,
    previous,
    { mode, acceptChanged },
    { root: tempFolder(), mirrors: {}, notify: ({ message }) => notices.push(message), ...context },
  );
  const stored = lockSchema.parse(JSON.parse(JSON.stringify({ lockVersion: 1, packages: { app: locked } })));
  return { tree, files: textsOf(tree), locked: stored.packages.app, pin: locked.sources[0], notices };
}

export async function failure(pending: Promise<unknown>): Promise<KubegraftError> {
  const outcome = await pending.then(
    () => new Error("it did not fail"),
    (error: unknown) => error,
  );
  if (outcome instanceof KubegraftError) return outcome;
  throw outcome;
}

export const contextOf = (): SourceContext => ({ root: tempFolder(), mirrors: {}, notify: () => {} });

export const listVersions = (spec, context) => sourceOf(spec).versions(context);
