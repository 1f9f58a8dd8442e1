import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Agent, request as httpsRequest } from "node:https";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { ControlPlane } from "../../src/system/control-plane/control-plane.ts";
import { listenBeside } from "./listen.ts";

/** Which requests fail, and how. */
export interface Fault {
  readonly method?: string;
  /** A pattern that the request's decoded path and query must match. */
  readonly path?: RegExp;
  /** Text that the request's body must hold. */
  readonly body?: string;
  /** How many requests fail. The default is 1. */
  readonly times?: number;
  /** The HTTP status of the failure. The default is 500. */
  readonly status?: number;
  /** The message in the failure's response. */
  readonly message?: string;
  /** If true, the API server carries out the request, and only its response is replaced by the failure. */
  readonly afterEffect?: boolean;
}

export interface ActiveFault {
  /** How many requests have failed because of this fault. */
  hits: number;
  clear(): void;
}

export interface FaultProxy {
  readonly url: string;
  fail(fault: Fault): ActiveFault;
  close(): void;
}

/** Starts a proxy that forwards requests and their credentials to the API server, unless they match a fault. */
export async function startFaultProxy(plane: ControlPlane): Promise<FaultProxy> {
  const agent = new Agent({ keepAlive: true, ca: readFileSync(plane.tls.cert) });
  const faults = new Map<ActiveFault, Fault>();

  function takeFault({ method, url = "" }: IncomingMessage, body: Buffer): Fault | undefined {
    for (const [active, fault] of faults) {
      if (active.hits >= (fault.times ?? 1) || (fault.method ?? method) !== method) continue;
      if (fault.path?.test(decodeURIComponent(url)) === false || !body.includes(fault.body ?? "")) continue;
      active.hits++;
      return fault;
    }
    return undefined;
  }

  async function pass(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await buffer(request);
    const fault = takeFault(request, body);
    if (fault && !fault.afterEffect) return refuse(response, fault);
    const { method, url: path, headers } = request;
    const upstream = httpsRequest(plane.url, { method, path, headers, agent }, (answer) => {
      if (fault) return void answer.resume().on("close", () => refuse(response, fault));
      response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    });
    upstream.on("error", () => response.destroy()).end(body);
  }

  const listener = await listenBeside(plane, (request, response) => {
    pass(request, response).catch(() => response.destroy());
  });
  return {
    url: `https://127.0.0.1:${listener.port}`,
    fail: (fault) => {
      const active: ActiveFault = { hits: 0, clear: () => void faults.delete(active) };
      faults.set(active, fault);
      return active;
    },
    close: () => {
      listener.close();
      agent.destroy();
    },
  };
}

function refuse(response: ServerResponse, { status = 500, message = "injected fault" }: Fault): void {
  const body = { apiVersion: "v1", kind: "Status", status: "Failure", message, code: status };
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
