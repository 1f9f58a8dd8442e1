// These stand-ins do the work of cert-manager, and of the operators and Jobs that certify their own webhooks.

import { isFields, listAt, textAt, type Value, valueAt } from "../../../src/objects/object.ts";
import type { Container } from "../../cluster/container.ts";
import { AUTHORITY, issue } from "./authority.ts";
import type { Mirror } from "./mirror.ts";
import type { Loose, StandIn, World } from "./world.ts";

const CERT_MANAGER = "stand-in-cert-manager";
const OPERATOR = "stand-in-operator";
const BUNDLE = btoa(AUTHORITY);

/** A reference from an object to a Service that the API server calls, such as a webhook. */
export interface Call {
  readonly namespace: string;
  readonly service: string;
  readonly caBundle: string;
  /** This JSON pointer leads to the `caBundle`. */
  readonly pointer: string;
}

export function callsOf({ spec, webhooks = [] }: Loose): Call[] {
  const places: [string, Value | undefined][] = [
    ...webhooks.map((webhook, index): [string, Value | undefined] => [
      `/webhooks/${index}/clientConfig`,
      webhook.clientConfig,
    ]),
    ["/spec/conversion/webhook/clientConfig", valueAt(spec, "conversion", "webhook", "clientConfig")],
    ["/spec", spec?.insecureSkipTLSVerify ? undefined : spec],
  ];
  return places.flatMap(([place, config]) => {
    if (!isFields(valueAt(config, "service"))) return [];
    return {
      namespace: textAt(config, "service", "namespace") ?? "",
      service: textAt(config, "service", "name") ?? "",
      caBundle: textAt(config, "caBundle") ?? "",
      pointer: `${place}/caBundle`,
    };
  });
}

export const readyIssuers: StandIn = (world) =>
  world.issuers.flatMap((mirror) => mirror.list().flatMap((issuer) => markReady(world, mirror, issuer)));

/** Issues each Certificate once its issuer exists. */
export const issueCertificates: StandIn = (world) =>
  world.certificates.list().flatMap((certificate) => {
    const { metadata, spec } = certificate;
    const name = textAt(spec, "secretName") ?? "";
    if (world.secrets.get(metadata.namespace, name)) return markReady(world, world.certificates, certificate);
    const kind = textAt(spec, "issuerRef", "kind") ?? "Issuer";
    const issuers = world.issuers.find(({ resource }) => resource.kind === kind);
    const issuer = textAt(spec, "issuerRef", "name") ?? "";
    if (issuers && !issuers.get(issuers.resource.namespaced ? metadata.namespace : undefined, issuer)) return [];
    const { cert, key } = issue([metadata.name, ...listAt(spec, "dnsNames").map(String)]);
    const secret = {
      metadata: { name, namespace: metadata.namespace },
      type: "kubernetes.io/tls",
      stringData: { "ca.crt": AUTHORITY, "tls.crt": cert, "tls.key": key },
    };
    return [world.create(CERT_MANAGER, world.secrets.resource, secret)];
  });

export const injectBundles: StandIn = (world) =>
  world.callers.flatMap((mirror) =>
    mirror.list().flatMap((caller) => {
      const { annotations = {}, resourceVersion } = caller.metadata;
      const injected = Object.keys(annotations).some((key) => key.startsWith("cert-manager.io/inject-ca-from"));
      const changes = callsOf(caller).flatMap((call) => {
        const value = injected ? certManagerBundle(world, annotations) : operatorBundle(world, call);
        return value === undefined || value === call.caBundle ? [] : { op: "add", path: call.pointer, value };
      });
      if (changes.length === 0) return [];
      const unchanged = { op: "test", path: "/metadata/resourceVersion", value: resourceVersion };
      return [world.patch(injected ? CERT_MANAGER : OPERATOR, mirror.resource, caller, [unchanged, ...changes])];
    }),
  );

/** Simulates a kube-webhook-certgen Job, as in ingress-nginx, which creates the Secret that a webhook's pod mounts. */
export async function runCertgen(world: World, { pod, spec }: Container): Promise<void> {
  const { image = "", args = [] } = spec;
  const flag = (name: string): string | undefined =>
    args.find((arg) => arg.startsWith(`--${name}=`))?.slice(name.length + 3);
  const { namespace } = pod.metadata;
  const name = flag("secret-name");
  if (!image.includes("certgen") || !args.includes("create") || !name || world.secrets.get(namespace, name)) return;
  const { cert, key } = issue(flag("host")?.split(",") ?? [name]);
  const secret = {
    metadata: { name, namespace },
    stringData: { ca: AUTHORITY, [flag("cert-name") ?? "cert"]: cert, [flag("key-name") ?? "key"]: key },
  };
  await world.create(OPERATOR, world.secrets.resource, secret);
}

function certManagerBundle(world: World, annotations: Record<string, string>): string | undefined {
  const fromSecret = annotations["cert-manager.io/inject-ca-from-secret"];
  const [namespace, name = ""] = (fromSecret ?? annotations["cert-manager.io/inject-ca-from"] ?? "").split("/");
  const secretName = fromSecret ? name : textAt(world.certificates.get(namespace, name)?.spec, "secretName");
  const bundle = world.secrets.get(namespace, secretName ?? "")?.data?.["ca.crt"];
  // In a real cluster, cert-manager's webhook creates the Secret that its own annotation names.
  return bundle ?? (fromSecret ? BUNDLE : undefined);
}

/** Returns the CA bundle that a running operator would write over an empty one or a placeholder, but not a real CA. */
function operatorBundle(world: World, { namespace, service, caBundle }: Call): string | undefined {
  if (atob(caBundle).includes("BEGIN CERTIFICATE")) return undefined;
  const found = world.services.get(namespace, service);
  return found && world.answers(found) ? BUNDLE : undefined;
}

function markReady(world: World, mirror: Mirror<Loose>, object: Loose): Promise<unknown>[] {
  const observedGeneration = object.metadata.generation;
  if (valueAt(object.status, "conditions", 0, "observedGeneration") === observedGeneration) return [];
  const lastTransitionTime = new Date().toISOString();
  const ready = { type: "Ready", status: "True", reason: "Ready", message: "", observedGeneration, lastTransitionTime };
  const patch = { status: { conditions: [ready] } };
  // A test's own CRD may have no status subresource.
  const inPlace = { status: { conditions: [{ ...ready, observedGeneration: (observedGeneration ?? 0) + 1 }] } };
  const conditional = { ...inPlace, metadata: { resourceVersion: object.metadata.resourceVersion } };
  return [
    world
      .patch(CERT_MANAGER, mirror.resource, object, patch, "status")
      .catch(() => world.patch(CERT_MANAGER, mirror.resource, object, conditional)),
  ];
}
