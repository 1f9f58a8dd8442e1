import { dirname, resolve } from "node:path";
import { type BuildContext, type BuildFailure, type BuildOptions, context, formatMessages, type Plugin } from "esbuild";
import { RUNTIME_BUNDLE } from "../bundle-runtime.mjs";

export const ROLES = ["controller", "agent"] as const;
export type Role = (typeof ROLES)[number];

/** The import path in `src/runtime/main.ts` and the export name of the function that starts each role. */
const ENTRIES: Record<Role, readonly [string, string]> = {
  controller: ["./controller.ts", "runController"],
  agent: ["../nodes/agent/index.ts", "runAgent"],
};

export class CompileError extends Error {}

/** One incremental build, held in memory. */
export class Bundle {
  readonly #context: BuildContext;
  #inputs = new Set<string>();
  /** The built code, or undefined while it is out of date. */
  #code: string | undefined;

  private constructor(built: BuildContext) {
    this.#context = built;
  }

  /** Builds the runtime's bundle without the other role, so that the code changes only when this role changes. */
  static ofRole(role: Role): Promise<Bundle> {
    const plugins = ROLES.filter((other) => other !== role).map((other) => leaveOut(...ENTRIES[other]));
    return Bundle.#of({ ...RUNTIME_BUNDLE, plugins });
  }

  /** Builds a module as CommonJS, to run in this process. Libraries stay external, so `require` loads them once. */
  static ofModule(entry: string): Promise<Bundle> {
    const { absWorkingDir, platform } = RUNTIME_BUNDLE;
    const define = { "import.meta.filename": "__filename", "import.meta.dirname": "__dirname" };
    return Bundle.#of({
      absWorkingDir,
      platform,
      entryPoints: [entry],
      bundle: true,
      format: "cjs",
      packages: "external",
      define,
    });
  }

  static async #of(options: BuildOptions): Promise<Bundle> {
    return new Bundle(await context({ ...options, write: false, metafile: true, logLevel: "silent" }));
  }

  noteSaved(paths: readonly string[]): void {
    if (paths.some((path) => this.#inputs.has(path))) this.#code = undefined;
  }

  async code(): Promise<string> {
    if (this.#code !== undefined) return this.#code;
    const { outputFiles, metafile } = await this.#context.rebuild().catch(async ({ errors }: BuildFailure) => {
      throw new CompileError((await formatMessages(errors, { kind: "error" })).join(""));
    });
    this.#inputs = new Set(Object.keys(metafile?.inputs ?? {}));
    this.#code = outputFiles?.[0]?.text ?? "";
    return this.#code;
  }
}

function leaveOut(module: string, name: string): Plugin {
  const runtime = dirname(resolve(RUNTIME_BUNDLE.absWorkingDir, ...RUNTIME_BUNDLE.entryPoints));
  return {
    name,
    setup(build) {
      const filter = new RegExp(`^${module}$`);
      build.onResolve({ filter }, ({ path, resolveDir }) =>
        resolveDir === runtime ? { path, namespace: name } : undefined,
      );
      build.onLoad({ filter, namespace: name }, () => ({ contents: `export const ${name} = undefined;` }));
    },
  };
}
