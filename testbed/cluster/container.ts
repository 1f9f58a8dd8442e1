import { setTimeout as sleep } from "node:timers/promises";
import type { Pod } from "../../src/kube/resources.ts";
import { ContainerLog } from "./container-log.ts";

/** A pod as a kubelet gets it, which always has a spec. */
export type BoundPod = Pod & Required<Pick<Pod, "spec">>;
export type ContainerSpec = BoundPod["spec"]["containers"][number];

/** An exit code, alone or with a reason such as `OOMKilled`. Returning nothing means exit code 0. */
// biome-ignore lint/suspicious/noConfusingVoidType: a program need not return anything
export type Exit = void | number | { readonly exitCode: number; readonly reason: string };

/** A function that simulates a container's image. The container runs until the function returns. */
export type Program = (container: Container) => Exit | Promise<Exit>;

interface Terminated {
  readonly exitCode: number;
  readonly reason: string;
  readonly startedAt: string;
  readonly finishedAt: string;
}

interface State {
  readonly waiting?: { readonly reason: string; readonly message?: string };
  readonly running?: { readonly startedAt: string };
  readonly terminated?: Terminated;
}

/** One run of one container. It starts out running and ready, unless its program calls `wait` at once. */
export class Container {
  readonly pod: BoundPod;
  readonly spec: ContainerSpec;
  /** The run before this one, after a restart. */
  readonly previous: Container | undefined;
  readonly restarts: number;
  readonly output = new ContainerLog();
  /** While true, the kubelet answers a request for its log with an error. */
  logFails = false;
  /** How long the container takes to end when its pod is deleted. The grace period limits this time. */
  stopMs = 0;
  state: State = { running: { startedAt: new Date().toISOString() } };
  readonly #ended = new AbortController();
  readonly #changed: () => void;

  constructor(pod: BoundPod, spec: ContainerSpec, previous: Container | undefined, changed: () => void) {
    this.pod = pod;
    this.spec = spec;
    this.previous = previous;
    this.restarts = previous ? previous.restarts + 1 : 0;
    this.#changed = changed;
  }

  get name(): string {
    return this.spec.name;
  }

  get node(): string {
    return this.pod.spec.nodeName ?? "";
  }

  get isInit(): boolean {
    return this.pod.spec.initContainers?.includes(this.spec) ?? false;
  }

  get ready(): boolean {
    return this.isInit ? this.state.terminated?.exitCode === 0 : this.state.running !== undefined;
  }

  /** Aborts when the container ends, for whatever reason. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  /** Appends the text to the container's log without adding a newline. */
  log(text: string): void {
    if (!this.signal.aborted) this.output.append(text);
  }

  /** Reports the container as waiting, with a reason such as `ImagePullBackOff`, until `start` is called. */
  wait(reason: string, message?: string): void {
    this.#enter({ waiting: { reason, message } });
  }

  start(): void {
    this.#enter({ running: { startedAt: new Date().toISOString() } });
  }

  /** Sleeps, and throws if the container is killed meanwhile, which ends the program. */
  sleep(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.signal, ref: false });
  }

  /** Blocks the program until the container is killed. */
  hang(): Promise<never> {
    return new Promise((_, reject) => {
      this.signal.throwIfAborted();
      this.signal.addEventListener("abort", () => reject(this.signal.reason));
    });
  }

  /** Ends the container now, whatever its program is doing. Only the first call has an effect. */
  exit(exitCode: number, reason = exitCode === 0 ? "Completed" : "Error"): void {
    const finishedAt = new Date().toISOString();
    this.#enter({
      terminated: { exitCode, reason, startedAt: this.state.running?.startedAt ?? finishedAt, finishedAt },
    });
    this.#ended.abort();
  }

  /** Resolves with the exit code. A program that throws prints the error and exits with 1, as a real one would. */
  async run(program: Program): Promise<number> {
    const finish = async (): Promise<void> => {
      const exit = (await program(this)) ?? 0;
      if (typeof exit === "number") this.exit(exit);
      else this.exit(exit.exitCode, exit.reason);
    };
    await Promise.race([this.hang(), finish()]).catch((error: unknown) => {
      this.log(`${error instanceof Error ? error.stack : error}\n`);
      this.exit(1);
    });
    return this.state.terminated?.exitCode ?? 1;
  }

  #enter(state: State): void {
    if (this.signal.aborted) return;
    this.state = state;
    this.#changed();
  }
}
