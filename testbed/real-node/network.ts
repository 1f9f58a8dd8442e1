import { readFileSync } from "node:fs";
import { must } from "./programs.ts";

/** In QEMU's user network, a guest reaches the host's loopback at this address. */
export const HOST_FROM_GUEST = "10.0.2.2";
export const KUBERNETES_SERVICE = "10.96.0.1";
export const KUBELET_PORT = 10250;
/** Ports can be fixed, because the test has its network namespace to itself. */
export const REGISTRY_PORT = 5000;

/** The name and addresses of one guest. A virtual cable joins the two guests. */
export interface Place {
  readonly name: string;
  /** The guest's address on the cable. The host's loopback has it too, and QEMU forwards the kubelet's port there. */
  readonly address: string;
  readonly pods: string;
  readonly cablePort: number;
  readonly mac: string;
}

function place(name: string, index: number): Place {
  return {
    name,
    address: `192.168.77.${index}`,
    pods: `10.244.${index}.0/24`,
    cablePort: 7700 + index,
    mac: `52:54:00:77:00:0${index}`,
  };
}

export const PLACES = [place("node-a", 1), place("node-b", 2)] as const;

export const NODE_NAMES = PLACES.map(({ name }) => name);

export function peerOf(self: Place): Place {
  return self === PLACES[0] ? PLACES[1] : PLACES[0];
}

export async function setUpLoopback(): Promise<void> {
  if (
    readFileSync("/proc/net/route", "utf8").trim().includes("\n") ||
    (await must("ip", ["-oneline", "link", "show", "up"])) !== ""
  ) {
    throw new Error("this must run in a new network namespace: start it with `make test-node`");
  }
  await must("ip", ["link", "set", "lo", "up"]);
  for (const { address } of PLACES) {
    await must("ip", ["address", "add", `${address}/32`, "dev", "lo"]);
    // QEMU rewrites only the source 127.0.0.1, and a guest drops packets that come from its own address.
    await must("ip", ["route", "replace", "local", address, "dev", "lo", "src", "127.0.0.1", "table", "local"]);
  }
}
