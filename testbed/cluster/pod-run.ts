import { setTimeout as sleep } from "node:timers/promises";
import { type BoundPod, Container, type ContainerSpec, type Program } from "./container.ts";

/** The delay before a container restarts. A real kubelet waits 10 s or more. */
const RESTART_MS = 200;

/** Runs one pod: first its init containers in order, then the others. Containers restart by the pod's policy. */
export class PodRun {
  readonly pod: BoundPod;
  /** The latest run of each container that has started. */
  readonly containers = new Map<string, Container>();
  readonly #programOf: (container: Container) => Program;
  readonly #changed: () => void;
  readonly #startTime = new Date().toISOString();
  readonly #transitions = new Map<string, { status: string; lastTransitionTime: string }>();
  #outcome: "Succeeded" | "Failed" | undefined;
  #stopping = false;
  #powered: Promise<unknown> = Promise.resolve();

  constructor(pod: BoundPod, programOf: (container: Container) => Program, changed: () => void) {
    this.pod = pod;
    this.#programOf = programOf;
    this.#changed = changed;
  }

  async run(): Promise<void> {
    const { initContainers = [], containers } = this.pod.spec;
    let succeeded = true;
    for (const spec of initContainers) succeeded &&= await this.#keep(spec);
    succeeded &&= (await Promise.all(containers.map((spec) => this.#keep(spec)))).every(Boolean);
    this.#outcome = succeeded ? "Succeeded" : "Failed";
    this.#changed();
  }

  /** Stops the containers as if by SIGTERM, and as if by SIGKILL once the grace period is over. */
  async stop(graceSeconds: number): Promise<void> {
    this.#stopping = true;
    const graceMs = graceSeconds * 1000;
    const stopping = [...this.containers.values()].map(async (container) => {
      if (container.stopMs > 0) await container.sleep(Math.min(container.stopMs, graceMs)).catch(() => {});
      container.exit(container.stopMs > graceMs ? 137 : 143);
    });
    await Promise.all(stopping);
  }

  /** Kills the containers because their node went down. None restarts until `back` resolves. */
  powerOff(back: Promise<unknown>): void {
    this.#powered = back;
    for (const container of this.containers.values()) container.exit(255, "Unknown");
  }

  status(): object {
    const { initContainers = [], containers } = this.pod.spec;
    const allReady = (specs: readonly ContainerSpec[]): boolean =>
      specs.every(({ name }) => this.containers.get(name)?.ready);
    const started = containers.every(
      ({ name }) => this.containers.get(name)?.state.waiting === undefined && this.containers.has(name),
    );
    const reason = initContainers.length > 0 ? "PodInitializing" : "ContainerCreating";
    const statuses = (specs: readonly ContainerSpec[]): object[] =>
      specs.map(({ name, image }) => {
        const {
          state = { waiting: { reason } },
          ready = false,
          restarts = 0,
          previous,
        } = this.containers.get(name) ?? {};
        return {
          name,
          image,
          imageID: "",
          ready,
          started: "running" in state,
          restartCount: restarts,
          state,
          lastState: previous?.state,
        };
      });
    return {
      phase: this.#outcome ?? (started ? "Running" : "Pending"),
      startTime: this.#startTime,
      conditions: [
        this.#condition("Initialized", allReady(initContainers)),
        this.#condition("ContainersReady", allReady(containers)),
        this.#condition("Ready", allReady(containers)),
      ],
      initContainerStatuses: statuses(initContainers),
      containerStatuses: statuses(containers),
    };
  }

  /** Runs a container and restarts it by the pod's policy. Returns whether its last run succeeded. */
  async #keep(spec: ContainerSpec): Promise<boolean> {
    const { restartPolicy } = this.pod.spec;
    while (!this.#stopping) {
      const container = new Container(this.pod, spec, this.containers.get(spec.name), this.#changed);
      this.containers.set(spec.name, container);
      this.#changed();
      const succeeded = (await container.run(this.#programOf(container))) === 0;
      if (restartPolicy === "Never" || (succeeded && (container.isInit || restartPolicy === "OnFailure")))
        return succeeded;
      if (!this.#stopping) await Promise.all([sleep(RESTART_MS), this.#powered]);
    }
    return false;
  }

  #condition(type: string, holds: boolean): object {
    const status = holds ? "True" : "False";
    if (this.#transitions.get(type)?.status !== status) {
      this.#transitions.set(type, { status, lastTransitionTime: new Date().toISOString() });
    }
    return { type, ...this.#transitions.get(type) };
  }
}
