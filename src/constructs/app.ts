import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync, writeSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import * as cdk8s from "cdk8s";
import type { IConstruct } from "constructs";
import { messageOf } from "../base/errors.ts";
import { APP_FILE } from "../project/layout.ts";
import { ifExists } from "../system/files.ts";
import { type AppInput, DRIVEN, decodeMessage, encodeMessage } from "./app-protocol.ts";
import { chartsOf } from "./charts.ts";

export interface AppProps {
  /**
   * Where `synth` writes when kubegraft is not the one running the app.
   * @default - `CDK8S_OUTDIR`, which `cdk8s synth` sets, or else `cdk8s.out`
   */
  readonly outdir?: string;
}

/**
 * The root of `charts/main.ts`. kubegraft runs the file once for each cluster. Each top-level `Chart` renders as a
 * package named by its id, and each `VendoredPackage` edits a package of `kubegraft.yaml`.
 */
export class App extends cdk8s.App {
  private readonly driven = process.env[DRIVEN] !== undefined;
  private given: AppInput | undefined;
  private readonly culprits = new Map<unknown, string>();

  constructor(props: AppProps = {}) {
    super({ outdir: props.outdir ?? process.env.CDK8S_OUTDIR ?? "cdk8s.out" });
    if (this.driven) process.on("uncaughtExceptionMonitor", (error) => this.report(error));
  }

  /** The name of the cluster that is being rendered. */
  get cluster(): string {
    return this._input.cluster;
  }

  override synth(): void {
    if (this.driven) process.stdout.write(encodeMessage({ charts: chartsOf(this, this._input.declared) }));
    else this.runKubegraft(resolve(this.outdir));
  }

  /** @internal */
  static _of(construct: IConstruct): App {
    const { root } = construct.node;
    if (root instanceof App) return root;
    throw new Error('VendoredPackage needs the App of "kubegraft" as its scope, not that of "cdk8s"');
  }

  /** @internal */
  get _input(): AppInput {
    this.given ??= decodeMessage<AppInput>(this.driven ? readFileSync(0, "utf8") : this.runKubegraft())
      .message as AppInput;
    return this.given;
  }

  /**
   * Marks an error in `work` as that package's, so that the other packages can still move.
   * @internal
   */
  _blaming<T>(name: string, work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (!this.culprits.has(error)) this.culprits.set(error, name);
      throw error;
    }
  }

  private report(error: Error): void {
    const frames = [...(error?.stack ?? "").matchAll(/^\s+at (?:.*\()?(?:file:\/\/)?(.+\.[cm]?ts):(\d+):\d+\)?$/gm)];
    const places = frames.map(
      ([, file = "", line]) => `${relative(".", decodeURI(file)).replaceAll("\\", "/")}:${line}`,
    );
    const failure = {
      message: messageOf(error),
      place: places.find((place) => place.startsWith("charts/")),
      package: this.culprits.get(error),
    };
    writeSync(1, encodeMessage({ failure }));
  }

  private runKubegraft(...args: string[]): string {
    const entry = ifExists(() => realpathSync(process.argv[1] ?? "")) ?? "";
    const root = dirname(dirname(entry));
    if (entry !== join(root, APP_FILE))
      throw new Error(`a kubegraft App must be started from ${APP_FILE} of a project`);
    const script = fileURLToPath(new URL("../bundle/synth.cjs", import.meta.url));
    const result = spawnSync(process.execPath, [script, root, ...args], {
      stdio: ["ignore", "pipe", "inherit"],
      encoding: "utf8",
      maxBuffer: 2 ** 29,
    });
    if (result.error) throw result.error;
    // It has printed the reason.
    if (result.status !== 0) process.exit(1);
    return result.stdout;
  }
}
