import { ApiError } from "../../src/kube/api-error.ts";
import { pause } from "../../src/kube/backoff.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { PODS, pathOf } from "../../src/kube/resources.ts";
import type { BoundPod, Container, Program } from "./container.ts";
import { PodRun } from "./pod-run.ts";

export interface PodWorkerOptions {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  /** Shared by all workers, so that a thousand pods do not open a thousand connections. */
  readonly gate: <T>(task: () => Promise<T>) => Promise<T>;
  readonly programOf: (container: Container) => Program;
  /** A pod with an address becomes an endpoint of its Services. */
  readonly podIP?: string | undefined;
}

/** Joins one pod's run to the API server: reports its status, and finishes its deletion. */
export class PodWorker {
  readonly run: PodRun;
  readonly #options: PodWorkerOptions;
  #latest: BoundPod;
  #running: Promise<void> | undefined;
  #writes: Promise<void> = Promise.resolve();
  #reportQueued = false;
  #deleting = false;

  constructor(pod: BoundPod, options: PodWorkerOptions) {
    this.run = new PodRun(pod, options.programOf, () => this.report());
    this.#options = options;
    this.#latest = pod;
  }

  update(pod: BoundPod): void {
    this.#latest = pod;
    if (pod.metadata.deletionTimestamp) void this.#delete();
    else if (hasFinished(pod)) void this.run.stop(0);
    else this.#running ??= this.run.run();
  }

  /** Changes that come in a burst are reported as one. */
  report(): void {
    if (this.#reportQueued) return;
    this.#reportQueued = true;
    this.#write(async () => {
      this.#reportQueued = false;
      // The API server would let a finished pod be brought back to life.
      if (hasFinished(this.#latest)) return;
      const { metadata } = this.#latest;
      const patch = { metadata: { uid: metadata.uid }, status: { ...this.run.status(), podIP: this.#options.podIP } };
      await this.#options.client.patch(PODS, metadata, patch, { type: "strategic", subresource: "status" });
    });
  }

  async #delete(): Promise<void> {
    if (this.#deleting) return;
    this.#deleting = true;
    const { metadata } = this.#latest;
    await this.run.stop((metadata as { deletionGracePeriodSeconds?: number }).deletionGracePeriodSeconds ?? 0);
    await (this.#running ?? this.run.run());
    const body = { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } };
    this.#write(() => this.#options.client.request("DELETE", pathOf(PODS, metadata), { body }));
  }

  /** In order, and through an outage. A refusal means that the pod is gone or is another one by now. */
  #write(request: () => Promise<unknown>): void {
    const { gate, signal } = this.#options;
    this.#writes = this.#writes.then(async () => {
      await new Promise(setImmediate);
      while (!signal.aborted) {
        try {
          return void (await gate(request));
        } catch (error) {
          if (error instanceof ApiError && [404, 409, 422].includes(error.status)) return;
          await pause(300, signal);
        }
      }
    });
  }
}

function hasFinished({ status }: BoundPod): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}
