import { generateKeyPairSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { Agent, request as httpsRequest } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { KubegraftError, messageOf } from "../../base/errors.ts";
import type { Notify } from "../../base/notice.ts";
import { indent } from "../../base/text.ts";
import { timed } from "../../base/trace.ts";
import { publicUrl } from "../http/url.ts";
import { findTool } from "../tools/find.ts";
import { type Server, ServerGroup } from "./workspace.ts";

const HOST = "127.0.0.1";
const START_SECONDS = 120;
const REQUEST_SECONDS = 60;

export interface ControlPlaneOptions {
  /** Extra flags. They come after the default flags, and so can override them. */
  readonly apiServerFlags?: readonly string[];
  /** Extra files, by name, for the folder that the servers run in. */
  readonly files?: Readonly<Record<string, string>>;
}

export interface ApiRequestBody {
  /** A string is sent as it is, and anything else as JSON. */
  readonly body?: unknown;
  /** Default: `application/json`. */
  readonly contentType?: string;
}

export interface ApiResponse {
  readonly status: number;
  /** The parsed JSON if the server sent JSON, and otherwise the text. */
  readonly body: unknown;
}

export interface ControlPlane {
  readonly url: string;
  /** The bearer token of a cluster administrator. */
  readonly token: string;
  /** The paths of the server's key and of its certificate, which is its own authority. */
  readonly tls: { readonly cert: string; readonly key: string };
  /** Any process that is started in this workspace stops with the control plane. */
  readonly workspace: ServerGroup;
  /** Acts as a cluster administrator. Any HTTP status is a result; only getting no answer is an error. */
  request(method: string, path: string, options?: ApiRequestBody): Promise<ApiResponse>;
  /** Kills the API server, and resolves when a new one is ready at the same address with the same objects. */
  restartApiServer(): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a throwaway etcd and kube-apiserver on loopback. With no controllers, objects are stored and nothing runs. */
export async function startControlPlane(notify: Notify, options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const [etcd, apiServer] = await Promise.all([findTool("etcd", notify), findTool("kube-apiserver", notify)]);
  const [clientPort, peerPort, apiPort] = await freePorts();
  const url = `https://${HOST}:${apiPort}`;
  const etcdUrl = `http://${HOST}:${clientPort}`;
  const token = randomBytes(16).toString("hex");
  const agent = new Agent({ keepAlive: true });
  const workspace = new ServerGroup();
  const certificates = join(workspace.folder, "certificates");
  const tls = { cert: join(certificates, "apiserver.crt"), key: join(certificates, "apiserver.key") };
  const startApiServer = (): Server =>
    workspace.start(apiServer.path, [...apiServerFlags(etcdUrl, apiPort), ...(options.apiServerFlags ?? [])]);
  let servers: [etcd: Server, apiServer: Server];

  const plane: ControlPlane = {
    url,
    token,
    tls,
    workspace,
    request: (method, path, request = {}) =>
      timed(
        "request",
        `${method} ${publicUrl(url + path)}`,
        () => send(plane, agent, method, path, request),
        ({ status }) => String(status),
      ).catch((cause: unknown) => {
        const message = `the test API server did not answer ${method} ${path}: ${messageOf(cause)}`;
        throw new KubegraftError("control-plane", message, { cause });
      }),
    restartApiServer: async () => {
      await servers[1].kill();
      servers[1] = startApiServer();
      await untilReady(plane, servers);
    },
    stop: () => {
      agent.destroy();
      return workspace.close();
    },
  };

  try {
    for (const [name, content] of Object.entries({ ...credentials(token), ...options.files })) {
      writeFileSync(join(workspace.folder, name), content);
    }
    servers = [workspace.start(etcd.path, etcdFlags(etcdUrl, `http://${HOST}:${peerPort}`)), startApiServer()];
    await untilReady(plane, servers);
    return plane;
  } catch (error) {
    await plane.stop();
    throw error;
  }
}

/** Finds three free ports. They are held open at the same time, so that they differ. */
async function freePorts(): Promise<[number, number, number]> {
  const listeners = [0, 0, 0].map((port) => createServer().listen(port, HOST));
  await Promise.all(listeners.map((listener) => once(listener, "listening")));
  const ports = listeners.map((listener) => (listener.address() as AddressInfo).port);
  await Promise.all(listeners.map((listener) => once(listener.close(), "close")));
  return ports as [number, number, number];
}

function credentials(token: string): Record<string, string> {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return {
    "service-account.key": privateKey.export({ type: "sec1", format: "pem" }).toString(),
    "tokens.csv": `${token},admin,admin,system:masters\n`,
  };
}

function etcdFlags(clientUrl: string, peerUrl: string): string[] {
  return [
    "--data-dir=etcd",
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    "--unsafe-no-fsync",
  ];
}

function apiServerFlags(etcdUrl: string, port: number): string[] {
  return [
    `--etcd-servers=${etcdUrl}`,
    `--bind-address=${HOST}`,
    `--advertise-address=${HOST}`,
    `--secure-port=${port}`,
    // The default reconciler refuses to advertise a loopback address.
    "--endpoint-reconciler-type=none",
    "--cert-dir=certificates",
    "--token-auth-file=tokens.csv",
    "--anonymous-auth=false",
    "--authorization-mode=RBAC",
    "--allow-privileged=true",
    `--service-account-issuer=https://${HOST}:${port}`,
    "--service-account-key-file=service-account.key",
    "--service-account-signing-key-file=service-account.key",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--profiling=false",
  ];
}

async function untilReady(plane: ControlPlane, servers: readonly [etcd: Server, apiServer: Server]): Promise<void> {
  const deadline = Date.now() + START_SECONDS * 1000;
  // The server can be ready before the `default` Namespace exists, and most callers write to that at once.
  for (const path of ["/readyz", "/api/v1/namespaces/default"]) {
    while ((await plane.request("GET", path).catch(() => undefined))?.status !== 200) {
      const ended = servers.find((server) => server.hasEnded());
      if (ended) throw startFailure(ended, "ended while starting");
      if (Date.now() > deadline) throw startFailure(servers[1], `was not ready in ${START_SECONDS} s`);
      await sleep(100);
    }
  }
}

function startFailure(server: Server, reason: string): KubegraftError {
  const lastLines = server.log().trim().split("\n").slice(-5).join("\n");
  return new KubegraftError("control-plane", `${server.name} ${reason}\n${indent(lastLines)}`, {
    hint: "Run the command again: another program may have taken one of its ports.",
  });
}

async function send(
  to: ControlPlane,
  agent: Agent,
  method: string,
  path: string,
  sent: ApiRequestBody,
): Promise<ApiResponse> {
  const { body, contentType = "application/json" } = sent;
  const payload = body === undefined || typeof body === "string" ? body : JSON.stringify(body);
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const settings = {
      method,
      path,
      agent,
      // The server signs its own certificate as it starts.
      ca: readFileSync(to.tls.cert),
      headers: {
        authorization: `Bearer ${to.token}`,
        accept: "application/json",
        "content-type": contentType,
        "content-length": Buffer.byteLength(payload ?? ""),
      },
      signal: AbortSignal.timeout(REQUEST_SECONDS * 1000),
    };
    httpsRequest(to.url, settings, resolve).on("error", reject).end(payload);
  });
  const answer = await text(response);
  const isJson = response.headers["content-type"]?.startsWith("application/json") && answer !== "";
  return { status: response.statusCode ?? 0, body: isJson ? JSON.parse(answer) : answer };
}
