// Works out what must exist before an object can become ready. Objects are named as `identityOf` names them.

import { GROUP } from "../api/names.ts";
import {
  annotationOf,
  groupKindOf,
  identityOf,
  type KubeObject,
  listAt,
  textAt,
  type Value,
  valueAt,
} from "../objects/object.ts";
import { containersOf, podSpecOf } from "../objects/pods.ts";

const RBAC = "rbac.authorization.k8s.io";

export const NODE_CONFIG = `NodeConfig.${GROUP}`;
export const DISRUPTION_POLICY = `NodeDisruptionPolicy.${GROUP}`;

function named(groupKind: string, namespace: string | undefined, name: string | undefined): string[] {
  return name ? [`${groupKind}/${groupKind.startsWith("Cluster") ? "" : (namespace ?? "")}/${name}`] : [];
}

/** Returns the identity of the Secret that a controller makes from this object, if there is one. */
export function secretMadeFrom(object: KubeObject): string | undefined {
  const { spec, metadata } = object;
  switch (groupKindOf(object)) {
    case "Certificate.cert-manager.io":
      return named("Secret", metadata.namespace, textAt(spec, "secretName"))[0];
    case "ExternalSecret.external-secrets.io":
      return named("Secret", metadata.namespace, textAt(spec, "target", "name") ?? metadata.name)[0];
    case "SealedSecret.bitnami.com":
      return named("Secret", metadata.namespace, metadata.name)[0];
    default:
      return undefined;
  }
}

export function providedBy(object: KubeObject): string[] {
  const secret = secretMadeFrom(object);
  return secret ? [identityOf(object), secret] : [identityOf(object)];
}

export function neededBy(object: KubeObject): string[] {
  const { spec, metadata } = object;
  const { namespace } = metadata;
  const reference = (group: string, fallbackKind: string, ref: Value | undefined): string[] =>
    named(`${textAt(ref, "kind") ?? fallbackKind}.${textAt(ref, "group") ?? group}`, namespace, textAt(ref, "name"));

  switch (groupKindOf(object)) {
    case "Certificate.cert-manager.io":
      return reference("cert-manager.io", "Issuer", valueAt(spec, "issuerRef"));
    case "Issuer.cert-manager.io":
      return named("Secret", namespace, textAt(spec, "ca", "secretName"));
    case "ExternalSecret.external-secrets.io":
      return reference("external-secrets.io", "SecretStore", valueAt(spec, "secretStoreRef"));
    case "PersistentVolumeClaim":
      return [...storageClassOf(spec), ...named("PersistentVolume", "", textAt(spec, "volumeName"))];
    // Without the policy a NodeConfig still becomes ready, but only after a reboot that the policy may have avoided.
    case NODE_CONFIG:
      return named(DISRUPTION_POLICY, "", "cluster");
    case `RoleBinding.${RBAC}`:
    case `ClusterRoleBinding.${RBAC}`:
      return reference(RBAC, "Role", object.roleRef);
    default: {
      const [caNamespace, caName] = annotationOf(object, "cert-manager.io/inject-ca-from")?.split("/") ?? [];
      // A CRD is established with or without its conversion webhook's CA.
      const ca =
        object.kind.endsWith("WebhookConfiguration") || object.kind === "APIService"
          ? named("Certificate.cert-manager.io", caNamespace, caName)
          : [];
      return [...ca, ...neededByPods(object)];
    }
  }
}

function storageClassOf(claimSpec: Value | undefined): string[] {
  return named("StorageClass.storage.k8s.io", "", textAt(claimSpec, "storageClassName"));
}

function neededByPods(object: KubeObject): string[] {
  const pod = podSpecOf(object);
  if (pod === undefined) return [];
  const { namespace } = object.metadata;
  const required = (kind: string, ref: Value | undefined, key = "name"): string[] =>
    valueAt(ref, "optional") === true ? [] : named(kind, namespace, textAt(ref, key));
  const sources = (list: Value[], configMap: string, secret: string): string[] =>
    list.flatMap((item) => [
      ...required("ConfigMap", valueAt(item, configMap)),
      ...required("Secret", valueAt(item, secret)),
    ]);

  return [
    ...named("ServiceAccount", namespace, textAt(pod, "serviceAccountName") ?? textAt(pod, "serviceAccount")),
    ...named("PriorityClass.scheduling.k8s.io", "", textAt(pod, "priorityClassName")),
    ...named("RuntimeClass.node.k8s.io", "", textAt(pod, "runtimeClassName")),
    ...listAt(pod, "imagePullSecrets").flatMap((ref) => required("Secret", ref)),
    ...listAt(object.spec, "volumeClaimTemplates").flatMap((claim) => storageClassOf(valueAt(claim, "spec"))),
    ...listAt(pod, "volumes").flatMap((volume) => [
      ...required("ConfigMap", valueAt(volume, "configMap")),
      ...required("Secret", valueAt(volume, "secret"), "secretName"),
      ...required("PersistentVolumeClaim", valueAt(volume, "persistentVolumeClaim"), "claimName"),
      ...sources(listAt(volume, "projected", "sources"), "configMap", "secret"),
    ]),
    ...containersOf(object).flatMap((container) => [
      ...sources(listAt(container, "envFrom"), "configMapRef", "secretRef"),
      ...sources(
        listAt(container, "env").map((variable) => valueAt(variable, "valueFrom") ?? null),
        "configMapKeyRef",
        "secretKeyRef",
      ),
    ]),
  ];
}

/** Returns the ServiceAccounts that a binding grants rights to. Their pods start without the binding, and then fail. */
export function accountsBoundBy(object: KubeObject): string[] {
  if (!groupKindOf(object).endsWith(`RoleBinding.${RBAC}`)) return [];
  return listAt(object, "subjects")
    .filter((subject) => textAt(subject, "kind") === "ServiceAccount")
    .flatMap((subject) =>
      named("ServiceAccount", textAt(subject, "namespace") ?? object.metadata.namespace, textAt(subject, "name")),
    );
}

/** Returns the claims that no pod among `objects` mounts. They may stay Pending, so nothing may wait for them. */
export function idleClaims(objects: readonly KubeObject[]): KubeObject[] {
  const running = objects.filter(({ kind, spec }) => kind !== "CronJob" && valueAt(spec, "replicas") !== 0);
  const mounted = new Set(running.flatMap(neededByPods));
  return objects.filter(
    (object) => groupKindOf(object) === "PersistentVolumeClaim" && !mounted.has(identityOf(object)),
  );
}
