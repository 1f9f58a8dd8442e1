import { ApiError } from "../../src/kube/api-error.ts";
import { pause } from "../../src/kube/backoff.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { PODS, pathOf } from "../../src/kube/resources.ts";
import type { BoundPod, Container, Program } from "./container.ts";
import { PodRun } from "./pod-run.ts";

export interface PodWorkerOptions {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  /** A concurrency limit that all workers share, so that a thousand pods do not open a thousand connections. */
  readonly gate: <T>(task: () => Promise<T>) => Promise<T>;
  readonly programOf: (container: Container) => Program;
  /** A pod with an address becomes an endpoint of its Services. */
  readonly podIP?: string | undefined;
}

/** Connects one simulated pod to the API server: it reports the pod's status and completes the pod's deletion. */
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

  /** Writes the pod's status. A burst of changes causes only one write. */
  report(): void {
    if (this.#reportQueued) return;
    this.#reportQueued = true;
    this.#write(async () => {
      this.#reportQueued = false;
      // The API server would accept a status that revives a finished pod, so this code must not send one.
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

  /**
   * Queues a write, and retries it while the API server is down.
   * A write that the server refuses is dropped, because the pod has been deleted or replaced.
   */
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
