import { existsSync } from "node:fs";
import { Agent as HttpAgent, request as httpRequest, type IncomingMessage } from "node:http";
import { Agent as HttpsAgent, request as httpsRequest, type RequestOptions } from "node:https";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
// Importing the library's index would also load every generated client.
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { messageOf, UsageError } from "../base/errors.ts";
import { didYouMean } from "../base/text.ts";
import { timed } from "../base/trace.ts";
import { publicUrl } from "../system/http/url.ts";

/**
 * TCP keep-alive tells a quiet watch from one whose server has lost power. Node's HTTP agent turns it on only for idle
 * sockets, so `send` turns it on for each request.
 */
const KEEPALIVE_MILLISECONDS = 15_000;

export interface ClusterChoice {
  /** Default: `KUBECONFIG`, then a pod's own credentials, then `~/.kube/config`. */
  readonly kubeconfig?: string | undefined;
  /** Default: the kubeconfig's current context. */
  readonly context?: string | undefined;
}

export interface RawRequest {
  readonly method: string;
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | undefined;
  readonly signal: AbortSignal;
}

/** Sends requests to one API server. KubeConfig supplies only the credentials: its transport reuses no connections. */
export class Connection {
  readonly server: string;
  private readonly config: KubeConfig;
  private readonly agent: HttpAgent;

  constructor(choice: ClusterChoice = {}) {
    this.config = loadConfig(choice);
    this.server = this.config.getCurrentCluster()?.server.replace(/\/$/, "") ?? "";
    this.agent = new (this.isSecure ? HttpsAgent : HttpAgent)({ keepAlive: true, maxFreeSockets: 16 });
  }

  async send({ method, path, headers, body, signal }: RawRequest): Promise<IncomingMessage> {
    const options: RequestOptions = { method, headers: { ...headers }, signal };
    // Credentials are applied to each request, because tokens expire.
    await this.config.applyToHTTPSOptions(options);
    if (!this.config.getCurrentCluster()?.proxyUrl) options.agent = this.agent;
    const response = new Promise<IncomingMessage>((resolve, reject) => {
      (this.isSecure ? httpsRequest : httpRequest)(this.server + path, options, resolve)
        .on("error", reject)
        .on("socket", (socket) => socket.setKeepAlive(true, KEEPALIVE_MILLISECONDS))
        .end(body);
    });
    return timed(
      "request",
      `${method} ${publicUrl(this.server + path)}`,
      () => response,
      ({ statusCode }) => `${statusCode}`,
    );
  }

  private get isSecure(): boolean {
    return this.server.startsWith("https:");
  }
}

/**
 * Loads the kubeconfig as kubectl does. KubeConfig's own loader falls back to localhost:8080, and fails when two files
 * define the same name.
 */
function loadConfig({ kubeconfig, context }: ClusterChoice): KubeConfig {
  const config = new KubeConfig();
  const named = kubeconfig === undefined ? process.env.KUBECONFIG?.split(delimiter).filter(Boolean) : [kubeconfig];
  if (!named?.length && context === undefined && process.env.KUBERNETES_SERVICE_HOST) {
    config.loadFromCluster();
    return config;
  }

  const candidates = named?.length ? named : [join(homedir(), ".kube", "config")];
  const files = candidates.filter(existsSync).map(readConfig);
  if (files.length === 0) {
    throw new UsageError("no-cluster", `there is no kubeconfig at ${candidates.join(" or ")}`, {
      hint: "Name one with --kubeconfig or KUBECONFIG.",
    });
  }
  // As in kubectl, the first file that has a name wins.
  config.loadFromOptions({
    clusters: files.flatMap((file) => file.clusters),
    users: files.flatMap((file) => file.users),
    contexts: files.flatMap((file) => file.contexts),
    currentContext: context ?? files.find((file) => file.currentContext)?.currentContext ?? "",
  });
  if (config.getCurrentCluster()) return config;
  const { currentContext, contexts } = config;
  const names = contexts.map(({ name }) => name);
  const fault = currentContext ? `has no cluster for the context "${currentContext}"` : "has no current context";
  throw new UsageError("no-cluster", `the kubeconfig ${fault}`, { hint: didYouMean(currentContext, names) });
}

function readConfig(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(file);
  } catch (error) {
    // Keep only the first line: the rest of a YAML error quotes the file, including its credentials.
    throw new UsageError("bad-kubeconfig", `is no kubeconfig: ${messageOf(error).split("\n")[0]}`, { place: file });
  }
  return config;
}
