import type { Stored } from "../../api/resource.ts";
import { ignoring, isFinalRefusal } from "../../kube/api-error.ts";
import type { KubeClient } from "../../kube/client.ts";
import { controllerOf } from "../../kube/owners.ts";
import type { AttemptObject } from "./workload/attempt-objects.ts";

/** A create that failed in a way that no retry can fix. */
export class CreateRefused extends Error {
  readonly reason: "NameTaken" | "Refused";

  constructor(reason: CreateRefused["reason"], message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Creates and deletes the objects of one CheckRun. It never touches an object that has another owner. */
export class OwnedObjects {
  private readonly client: KubeClient;
  private readonly namespace: string;
  private readonly owner: Stored;

  constructor(client: KubeClient, namespace: string, owner: Stored) {
    this.client = client;
    this.namespace = namespace;
    this.owner = owner;
  }

  /** Creates the object. If it exists and is ours, it is kept when it is right and recreated when it is not. */
  async ensure<T extends Stored>(wanted: AttemptObject<T>): Promise<T> {
    const created = await this.create(wanted).catch(ignoring("AlreadyExists"));
    if (created) return created;
    const found = await this.find(wanted);
    if (found && !this.owns(found)) {
      throw new CreateRefused("NameTaken", `${this.describe(wanted)} exists and does not belong to this run.`);
    }
    if (found && !found.metadata.deletionTimestamp && wanted.isRight(found)) return found;
    if (found) await this.client.delete(wanted.resource, found.metadata);
    return this.create(wanted);
  }

  async remove(wanted: AttemptObject): Promise<void> {
    const found = await this.find(wanted);
    if (found && this.owns(found)) await this.client.delete(wanted.resource, found.metadata);
  }

  private async create<T extends Stored>(wanted: AttemptObject<T>): Promise<T> {
    const body = wanted.build();
    body.metadata.namespace = this.namespace;
    try {
      return await this.client.create(wanted.resource, body);
    } catch (error) {
      if (!isFinalRefusal(error)) throw error;
      throw new CreateRefused("Refused", `${this.describe(wanted)} was refused: ${error.message}`);
    }
  }

  private find<T extends Stored>({ resource, name }: AttemptObject<T>): Promise<T | undefined> {
    return this.client.get(resource, { name, namespace: this.namespace });
  }

  private owns(object: Stored): boolean {
    return controllerOf(object)?.uid === this.owner.metadata.uid;
  }

  private describe({ resource, name }: AttemptObject): string {
    return `${resource.kind} ${this.namespace}/${name}`;
  }
}
