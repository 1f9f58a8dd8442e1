import type { KubeObject } from "../../../src/objects/object.ts";
import type { StandIn } from "./world.ts";

const MANAGER = "stand-in-volumes";
const PROVISIONER = "volume.kubernetes.io/storage-provisioner";
const PROVISIONED_BY = "pv.kubernetes.io/provisioned-by";

export const STORAGE_CLASS: KubeObject = {
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  metadata: { name: "standard", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
  provisioner: "example.com/stand-in",
  volumeBindingMode: "WaitForFirstConsumer",
};

/** Stands in for the provisioner of every StorageClass. The real binder marks a claim for provisioning and binds it. */
export const provisionVolumes: StandIn = (world) =>
  world.claims.list().flatMap(({ metadata: { name, namespace, uid, annotations }, spec }) => {
    const provisioner = annotations?.[PROVISIONER];
    if (!provisioner || spec?.volumeName || world.volumes.get(undefined, `pvc-${uid}`)) return [];
    const volume = {
      metadata: { name: `pvc-${uid}`, namespace: undefined, annotations: { [PROVISIONED_BY]: provisioner } },
      spec: {
        capacity: spec?.resources?.requests,
        accessModes: spec?.accessModes,
        volumeMode: spec?.volumeMode,
        storageClassName: spec?.storageClassName,
        persistentVolumeReclaimPolicy: world.storageClasses.get(undefined, spec?.storageClassName ?? "")?.reclaimPolicy,
        claimRef: { apiVersion: "v1", kind: "PersistentVolumeClaim", name, namespace, uid },
        csi: { driver: "stand-in.example.com", volumeHandle: uid },
      },
    };
    return [world.create(MANAGER, world.volumes.resource, volume)];
  });

export const reclaimVolumes: StandIn = (world) =>
  world.volumes
    .list()
    .filter(({ metadata }) => metadata.annotations?.[PROVISIONED_BY] && !metadata.deletionTimestamp)
    .filter(({ spec, status }) => status?.phase === "Released" && spec?.persistentVolumeReclaimPolicy === "Delete")
    .map((volume) => world.delete(world.volumes.resource, volume));
