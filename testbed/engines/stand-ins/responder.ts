// The API server sends each call to a Service through a proxy on a socket file, so it never dials a Service's address.
// The responder is that proxy, and answers in the place of the pods.

import { createPrivateKey, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { TLSSocket } from "node:tls";
import type { Service } from "../../../src/kube/resources.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { AUTHORITY, issue, type KeyPair } from "./authority.ts";
import { callsOf } from "./certificates.ts";
import type { World } from "./world.ts";

const SOCKET = "egress.sock";

export const EGRESS_FLAGS = ["--egress-selector-config-file=egress.json"];
export const EGRESS_FILES = {
  "egress.json": JSON.stringify({
    apiVersion: "apiserver.k8s.io/v1beta1",
    kind: "EgressSelectorConfiguration",
    egressSelections: [
      { name: "cluster", connection: { proxyProtocol: "HTTPConnect", transport: { uds: { udsName: SOCKET } } } },
    ],
  }),
};

interface Review {
  readonly apiVersion: string;
  readonly kind: string;
  readonly request: { readonly uid: string; readonly desiredAPIVersion?: string; readonly objects?: object[] };
}

export async function startResponder({ plane, signal }: Cluster, world: World): Promise<void> {
  const pods = createServer((request, response) => {
    answer(request, response).catch(() => response.destroy());
  });
  const proxy = createServer().on("connect", ({ url = "" }: IncomingMessage, socket: Duplex) => {
    socket.on("error", () => {});
    const service = world.services.list().find(({ spec }) => url.startsWith(`${spec?.clusterIP}:`));
    if (!service || !world.answers(service))
      return void socket.end("HTTP/1.1 503 The Service has no ready pod\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pods.emit("connection", new TLSSocket(socket, { isServer: true, ...keyPairOf(world, service) }));
  });
  await once(proxy.listen(join(plane.workspace.folder, SOCKET)), "listening");
  signal.addEventListener("abort", () => proxy.close());
}

/** The responder admits everything, converts by changing `apiVersion`, and serves an API with nothing to list. */
async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  // Each call needs a new connection, so that it fails as soon as the Service has no ready pod.
  const send = (status: number, body: object): void =>
    void response
      .writeHead(status, { "content-type": "application/json", connection: "close" })
      .end(JSON.stringify(body));
  if (request.method === "POST") {
    const { apiVersion, kind, request: asked } = JSON.parse(await text(request)) as Review;
    const convertedObjects = asked.objects?.map((object) => ({ ...object, apiVersion: asked.desiredAPIVersion }));
    const verdict = convertedObjects ? { convertedObjects, result: { status: "Success" } } : { allowed: true };
    return send(200, { apiVersion, kind, response: { uid: asked.uid, ...verdict } });
  }
  const groupVersion = /^\/apis\/([^/?]+\/[^/?]+)(\?|$)/.exec(request.url ?? "")?.[1];
  if (groupVersion === undefined) return send(404, { apiVersion: "v1", kind: "Status", status: "Failure", code: 404 });
  // Clients take an API with no resource for a broken one.
  const resources = [{ name: "standins", singularName: "standin", kind: "StandIn", namespaced: false, verbs: ["get"] }];
  send(200, { apiVersion: "v1", kind: "APIResourceList", groupVersion, resources });
}

/** Returns the Service's certificate and key. If the chart has its own CA, they come from the chart's Secret. */
function keyPairOf(world: World, { metadata: { name, namespace } }: Service): KeyPair {
  const host = `${name}.${namespace}.svc`;
  const hasOwnAuthority = world.callers
    .flatMap((mirror) => mirror.list().flatMap(callsOf))
    .some((call) => call.service === name && call.namespace === namespace && atob(call.caBundle) !== AUTHORITY);
  for (const { data = {} } of hasOwnAuthority ? world.secrets.list(namespace) : []) {
    const values = Object.values(data).map((value) => atob(value));
    const keys = values.filter((value) => value.includes("PRIVATE KEY-----"));
    for (const cert of values.filter((value) => value.includes("BEGIN CERTIFICATE"))) {
      const key = keys.find((key) => certifies({ cert, key }, host));
      if (key) return { cert, key };
    }
  }
  return issue([host]);
}

function certifies({ cert, key }: KeyPair, host: string): boolean {
  try {
    const certificate = new X509Certificate(cert);
    return certificate.checkHost(host) !== undefined && certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}
