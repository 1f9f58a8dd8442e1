import { isDeepStrictEqual } from "node:util";
import type { Resource, Stored } from "../../../api/resource.ts";
import type { Draft } from "../../../kube/client.ts";
import { CONFIG_MAPS, JOBS, SECRETS, SERVICES } from "../../../kube/resources.ts";
import { type Attempt, ROLE_LABEL, type Role } from "./attempt.ts";
import { jobOf } from "./jobs.ts";
import { mpiFiles } from "./mpi.ts";
import { inputOf } from "./oversized.ts";
import { freshKeys, KEY_FILES } from "./ssh-keys.ts";

/** One object of an attempt. */
export interface Part<T extends Stored = Stored> {
  readonly resource: Resource<T>;
  readonly name: string;
  draft(): Draft<T>;
  /** Whether one of ours that is there already will do. */
  isRight(found: T): boolean;
}

/** What the pods need before they start. */
export function supportsOf(attempt: Attempt): Part[] {
  const { files } = inputOf(attempt.check);
  return [
    ...(Object.keys(files).length > 0 ? [configMap(attempt, attempt.nameOf("oversized"), files)] : []),
    ...(attempt.usesMpi ? [keys(attempt), configMap(attempt, attempt.name, mpiFiles(attempt))] : []),
    ...(attempt.nodes.length > 1 ? [service(attempt)] : []),
  ];
}

/** A Job's template cannot be changed, so ours is right. */
export function jobPart(attempt: Attempt, role: Role): PartOf<typeof JOBS> {
  return { resource: JOBS, name: attempt.nameOf(role), draft: () => jobOf(attempt, role), isRight: () => true };
}

type PartOf<R> = R extends Resource<infer T> ? Part<T> : never;

function configMap(attempt: Attempt, name: string, data: Record<string, string>): PartOf<typeof CONFIG_MAPS> {
  return {
    resource: CONFIG_MAPS,
    name,
    draft: () => ({ metadata: attempt.metadata(name), immutable: true, data }),
    isRight: (found) => isDeepStrictEqual(found.data, data) && found.binaryData === undefined,
  };
}

function keys(attempt: Attempt): PartOf<typeof SECRETS> {
  return {
    resource: SECRETS,
    name: attempt.name,
    draft: () => ({ metadata: attempt.metadata(attempt.name), immutable: true, stringData: freshKeys() }),
    isRight: (found) => found.immutable === true && KEY_FILES.every((file) => found.data?.[file]),
  };
}

function service(attempt: Attempt): PartOf<typeof SERVICES> {
  const selector = { ...attempt.labels, [ROLE_LABEL]: "worker" };
  const spec = { clusterIP: "None", publishNotReadyAddresses: true, selector };
  return {
    resource: SERVICES,
    name: attempt.name,
    draft: () => ({ metadata: attempt.metadata(attempt.name), spec }),
    isRight: (found) => isDeepStrictEqual({ ...found.spec, ...spec }, found.spec),
  };
}
