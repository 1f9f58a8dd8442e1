import type { V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import type { Json } from "../../../kube/resources.ts";
import type { Role, RunAttempt } from "./attempt.ts";
import { KEYS_PATH, MPI_PATH } from "./mpi.ts";
import { inputOf, OVERSIZED_PATH } from "./oversized.ts";
import type { KEY_FILES } from "./ssh-keys.ts";

const SHARED_MEMORY = "/dev/shm";

const KEYS: Record<Role, (typeof KEY_FILES)[number][]> = {
  worker: ["host_key", "authorized_keys"],
  launcher: ["id", "known_hosts"],
};

export function volumesOf(
  attempt: RunAttempt,
  role: Role,
): { volumes: Json<V1Volume>[]; volumeMounts: V1VolumeMount[] } {
  const { check } = attempt;
  const volumes = [...(check.volumes ?? [])] as Json<V1Volume>[];
  const volumeMounts = [...(check.volumeMounts ?? [])];
  const add = (purpose: string, source: Omit<Json<V1Volume>, "name">, mount: Omit<V1VolumeMount, "name">): void => {
    const name = `kubegraft-${purpose}`;
    volumes.push({ name, ...source });
    volumeMounts.push({ name, ...mount });
  };

  // NCCL needs more than the 64 MiB that a container gets.
  if (role === "worker" && !volumeMounts.some(({ mountPath }) => mountPath === SHARED_MEMORY)) {
    add("shm", { emptyDir: { medium: "Memory" } }, { mountPath: SHARED_MEMORY });
  }
  if (attempt.usesMpi) {
    const items = KEYS[role].map((key) => ({ key, path: key }));
    add("keys", { secret: { secretName: attempt.name, items, defaultMode: 0o400 } }, { mountPath: KEYS_PATH });
    add("mpi", { configMap: { name: attempt.name } }, { mountPath: MPI_PATH });
  }
  if (Object.keys(inputOf(check).files).length > 0) {
    add("oversized", { configMap: { name: attempt.nameOf("oversized") } }, { mountPath: OVERSIZED_PATH });
  }
  if (check.custom?.checkpoint) {
    const { claimName, mountPath } = check.custom.checkpoint;
    // Each run gets its own folder. Otherwise it would resume from the end of an earlier run and prove nothing.
    add("checkpoint", { persistentVolumeClaim: { claimName } }, { mountPath, subPath: attempt.run.metadata.uid });
  }
  return { volumes, volumeMounts };
}
