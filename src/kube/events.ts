import { CONTROLLER } from "../api/names.ts";
import type { Stored } from "../api/resource.ts";
import { limiter } from "../base/parallel.ts";
import type { KubeClient } from "./client.ts";
import { clip, timestampOf } from "./format.ts";
import type { Log } from "./log.ts";
import { EVENTS } from "./resources.ts";

const MESSAGE_CHARACTERS = 1024;
const QUIET_MILLISECONDS = 10 * 60_000;

/** Logs what happened and records it as an Event, in the background. A lost Event never fails the work. */
export class Events {
  private readonly gate = limiter(2);
  /** The last Event about each object, by uid and oldest first. It is used to drop repeats. */
  private readonly recent = new Map<string, { readonly said: string; readonly at: number }>();

  constructor(
    private readonly client: KubeClient,
    private readonly log: Log,
  ) {}

  normal(object: Stored, reason: string, message: string): void {
    this.record("Normal", object, reason, message);
  }

  warning(object: Stored, reason: string, message: string): void {
    this.record("Warning", object, reason, message);
  }

  private record(type: "Normal" | "Warning", object: Stored, reason: string, message: string): void {
    const { apiVersion, kind } = object;
    const { name, namespace, uid } = object.metadata;
    if (this.isRepeat(uid, `${reason} ${message}`)) return;
    this.log[type === "Normal" ? "info" : "warn"](message, { kind, name, reason });
    const now = timestampOf(Date.now());
    const event = {
      metadata: { generateName: `${name.slice(0, 50).replace(/[-.]+$/, "")}-`, namespace: namespace ?? "default" },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type,
      reason,
      message: clip(message, MESSAGE_CHARACTERS),
      source: { component: CONTROLLER },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    this.gate(() => this.client.create(EVENTS, event)).catch((error) => this.log.warn("lost an Event", { error }));
  }

  private isRepeat(uid: string, said: string): boolean {
    const at = Date.now();
    for (const [key, last] of this.recent) {
      if (at - last.at < QUIET_MILLISECONDS) break;
      this.recent.delete(key);
    }
    if (this.recent.get(uid)?.said === said) return true;
    this.recent.delete(uid);
    this.recent.set(uid, { said, at });
    return false;
  }
}
