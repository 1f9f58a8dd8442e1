// What a server with nothing behind it needs changed. Nothing that names an address for the server to call is stored.

import { isIP } from "node:net";
import { isCrd } from "../../objects/crds.ts";
import { groupKindOf, isEncrypted, isFields, type KubeObject, listAt, valueAt } from "../../objects/object.ts";

export interface Submission {
  readonly object: KubeObject;
  /** Validated in full, and not stored. */
  readonly dryRun: boolean;
}

const IDLE_ADMISSION = [
  // These call out, or judge by what only a live cluster has.
  ...["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook", "MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"],
  // These need a controller, or objects and labels that a real cluster may get by other means.
  ...["ServiceAccount", "PodSecurity", "ResourceQuota", "LimitRanger", "Priority", "RuntimeClass"],
];

export const SERVER_FLAGS = [
  `--disable-admission-plugins=${IDLE_ADMISSION.join(",")}`,
  // The real cluster's ranges are not known.
  "--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112",
  "--service-node-port-range=1-65535",
];

/** The requests that stand for applying an object, in order. */
export function submissionsFor(object: KubeObject): Submission[] {
  const groupKind = groupKindOf(object);
  if (isEncrypted(object)) return [{ object: withPlaceholders(object), dryRun: false }];
  if (groupKind === "Service") return [serviceSubmission(object)];
  if (isCrd(object) && isFields(object.spec) && object.spec.conversion) {
    return [
      { object, dryRun: true },
      { object: { ...object, spec: { ...object.spec, conversion: undefined } }, dryRun: false },
    ];
  }
  return [{ object, dryRun: /\.(admissionregistration|apiregistration)\.k8s\.io$/.test(groupKind) }];
}

/** JSON, so that it also passes as registry credentials. */
const PLACEHOLDER = "{}";

function withPlaceholders({ sops: _, ...secret }: KubeObject): KubeObject {
  const filled = (map: "data" | "stringData", value: string): KubeObject["data"] =>
    isFields(secret[map]) ? Object.fromEntries(Object.keys(secret[map]).map((key) => [key, value])) : undefined;
  return { ...secret, data: filled("data", btoa(PLACEHOLDER)), stringData: filled("stringData", PLACEHOLDER) };
}

/** Only a Service with a fixed node port is stored: two of those may truly clash, but none should with a random one. */
function serviceSubmission(service: KubeObject): Submission {
  const { spec } = service;
  const addresses = [valueAt(spec, "clusterIP"), ...listAt(spec, "clusterIPs")].filter(Boolean);
  const fixed = isFields(spec) && addresses.every((address) => isIP(String(address)));
  return {
    object: fixed ? { ...service, spec: { ...spec, clusterIP: undefined, clusterIPs: undefined } } : service,
    dryRun: !listAt(spec, "ports").some((port) => valueAt(port, "nodePort")),
  };
}
