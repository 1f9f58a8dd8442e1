import { randomInt } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";

export const HOST = "127.0.0.1";

const taken = new Set<number>();

/**
 * Throws unless loopback is the only network interface.
 * Argo CD listens on every interface, and an API server calls the addresses that charts give it.
 */
export function requireLoopbackOnly(): void {
  // `os.networkInterfaces` would leave out interfaces that have no address yet.
  const names = [...readFileSync("/proc/self/net/dev", "utf8").matchAll(/^\s*(\S+):/gm)].map(([, name]) => name);
  const others = names.filter((name) => name !== "lo" && !isFallbackTunnel(name ?? ""));
  if (others.length === 0) return;
  throw new Error(
    `The engines run only in a network namespace with loopback alone, and this one has ${others.join(", ")}. ` +
      "Run `make test-engines`.",
  );
}

/** A kernel with tunnel modules puts these unconnected devices in every new namespace. */
function isFallbackTunnel(name: string): boolean {
  return /^(tunl|sit|gre|gretap|erspan|ip_vti|ip6_vti|ip6tnl|ip6gre)0$/.test(name);
}

/** Returns a free port below the kernel's ephemeral range, so no outgoing connection takes it before it is used. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 30_000);
    if (taken.has(port)) continue;
    taken.add(port);
    const server = createServer().listen(port, HOST);
    try {
      await once(server, "listening");
    } catch {
      continue;
    }
    await once(server.close(), "close");
    return port;
  }
}

/** Resolves if something listens on the loopback port or the socket file, and rejects if nothing does. */
export async function reach(address: number | string): Promise<true> {
  const socket = typeof address === "number" ? connect(address, HOST) : connect(address);
  await once(socket, "connect");
  socket.destroy();
  return true;
}
