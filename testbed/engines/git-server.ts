import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { HOST } from "./network.ts";
import type { Processes } from "./processes.ts";

export interface ServedRepository {
  /** The engines read from this URL. */
  readonly url: string;
  /** A test pushes to this bare repository. */
  readonly path: string;
}

export interface GitServer {
  /** Makes an empty repository whose default branch is `main`. */
  create(name: string): ServedRepository;
}

/** Serves repositories by git's smart protocol, which Flux needs for its shallow clones. */
export async function startGitServer(processes: Processes, signal: AbortSignal): Promise<GitServer> {
  const root = processes.folder("repositories");
  const env = { ...processes.environment("git"), GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: "1" };
  const server = createServer((request, response) => {
    answer(env, request, response).catch(() => response.destroy());
  }).listen(0, HOST);
  await once(server, "listening");
  signal.addEventListener("abort", () => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return {
    create(name) {
      const path = join(root, `${name}.git`);
      execFileSync("git", ["init", "--quiet", "--bare", "--initial-branch=main", path], { env });
      return { path, url: `http://${HOST}:${port}/${name}.git` };
    },
  };
}

/** `git http-backend` is a CGI program: it reads the request from its environment, and prints headers first. */
async function answer(env: NodeJS.ProcessEnv, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { pathname, search } = new URL(request.url ?? "/", `http://${HOST}`);
  const backend = spawn("git", ["http-backend"], {
    env: {
      ...env,
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      GIT_PROTOCOL: request.headers["git-protocol"]?.toString(),
    },
    stdio: ["pipe", "pipe", "ignore"],
  });
  backend.on("error", () => response.destroy());
  request.pipe(backend.stdin).on("error", () => {});
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, end).toString().split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ", 2)));
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
}
