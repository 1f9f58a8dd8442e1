import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Registry } from "prom-client";

export interface Health {
  ready: boolean;
  /** The registries that `/metrics` serves: the process's own, and that of the loops that are running. */
  readonly registries: Set<Registry>;
}

/** Serves `/healthz`, `/readyz` and `/metrics` at `HOST:PORT` or `:PORT`, and returns the port. */
export async function serveHealth(address: string, health: Health): Promise<number> {
  const server = createServer((request, response) => {
    void answer(request.url?.split("?")[0], health)
      .catch((error: unknown) => [500, `${error}\n`] as const)
      .then(([status, body]) => response.writeHead(status, { "content-type": "text/plain; version=0.0.4" }).end(body));
  });
  const colon = address.lastIndexOf(":");
  const host = address.slice(0, colon).replace(/^\[|\]$/g, "") || undefined;
  await once(server.listen({ host, port: Number(address.slice(colon + 1)) }).unref(), "listening");
  return (server.address() as AddressInfo).port;
}

async function answer(path: string | undefined, { ready, registries }: Health): Promise<[number, string]> {
  if (path === "/healthz") return [200, "ok\n"];
  if (path === "/readyz") return ready ? [200, "ok\n"] : [503, "not ready\n"];
  if (path === "/metrics") return [200, (await Promise.all([...registries].map((each) => each.metrics()))).join("\n")];
  return [404, "not found\n"];
}
