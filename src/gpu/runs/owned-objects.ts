// Creates and deletes the objects of a CheckRun. An object that has another owner is never touched.

import type { Stored } from "../../api/resource.ts";
import { ignoring, isFinalRefusal } from "../../kube/api-error.ts";
import type { ControllerContext } from "../../kube/controller-context.ts";
import { controllerOf } from "../../kube/owners.ts";
import type { AttemptObject } from "./workload/attempt-objects.ts";

/** A create that failed in a way that no retry can fix. */
export class CreateRefused extends Error {
  constructor(
    readonly reason: "NameTaken" | "Refused",
    message: string,
  ) {
    super(message);
  }
}

/** Creates the object. If it exists and is the run's, it is kept when it is right and recreated when it is not. */
export async function ensureObject<T extends Stored>(
  { client, namespace }: ControllerContext,
  run: Stored,
  { resource, name, build, isRight }: AttemptObject<T>,
): Promise<T> {
  const subject = `${resource.kind} ${namespace}/${name}`;
  const create = (): Promise<T> => {
    const body = build();
    body.metadata.namespace = namespace;
    return client.create(resource, body).catch((error) => {
      throw isFinalRefusal(error) ? new CreateRefused("Refused", `${subject} was refused: ${error.message}`) : error;
    });
  };

  const created = await create().catch(ignoring("AlreadyExists"));
  if (created) return created;
  const found = await client.get(resource, { name, namespace });
  if (!found) return create();
  if (!owns(run, found)) throw new CreateRefused("NameTaken", `${subject} exists and does not belong to this run.`);
  if (!found.metadata.deletionTimestamp && isRight(found)) return found;
  await client.delete(resource, found.metadata);
  return create();
}

export async function removeObject(
  { client, namespace }: ControllerContext,
  run: Stored,
  { resource, name }: AttemptObject,
): Promise<void> {
  const found = await client.get(resource, { name, namespace });
  if (found && owns(run, found)) await client.delete(resource, found.metadata);
}

function owns(run: Stored, object: Stored): boolean {
  return controllerOf(object)?.uid === run.metadata.uid;
}
