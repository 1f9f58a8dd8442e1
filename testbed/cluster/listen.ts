import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { RequestListener } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import type { ControlPlane } from "../../src/system/control-plane/control-plane.ts";

export interface Listener {
  readonly port: number;
  close(): void;
}

/** Serves on loopback with the API server's own certificate, which its clients already trust. */
export async function listenBeside({ tls }: ControlPlane, handle: RequestListener): Promise<Listener> {
  const options = { cert: readFileSync(tls.cert), key: readFileSync(tls.key), keepAliveTimeout: 0 };
  const server = createServer(options, handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
