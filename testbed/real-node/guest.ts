import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { limiter } from "../../src/base/parallel.ts";
import type { Server, ServerGroup } from "../../src/system/control-plane/workspace.ts";
import { until } from "../cluster/until.ts";
import type { Disk } from "./guest-disk.ts";
import { KUBELET_PORT, type Place, peerOf } from "./network.ts";

/** KVM is used only with these processor flags, because some hosts have a /dev/kvm that cannot run a normal kernel. */
export const ACCELERATOR =
  existsSync("/dev/kvm") && /\b(vmx|svm)\b/.test(readFileSync("/proc/cpuinfo", "utf8")) ? "kvm" : "tcg";

interface Execution {
  readonly exited: boolean;
  readonly exitcode?: number;
  readonly "out-data"?: string;
  readonly "err-data"?: string;
}

/** A virtual machine that is one node. */
export class Guest {
  readonly name: string;
  readonly qemu: Server;
  readonly #agentSocket: string;
  /** QEMU's guest agent talks to one client at a time. */
  readonly #turn = limiter(1);

  constructor(workspace: ServerGroup, place: Place, disk: Disk, consoleLog: string) {
    this.name = place.name;
    this.#agentSocket = join(workspace.folder, `${place.name}.sock`);
    const options = [
      ["-accel", ACCELERATOR],
      // Emulating the newer vector instructions is slower than doing without them.
      ["-cpu", ACCELERATOR === "kvm" ? "host" : "Nehalem"],
      ["-m", "2048"],
      ["-display", "none"],
      ["-serial", `file:${consoleLog}`],
      ["-kernel", disk.bootLoader],
      ["-drive", `file=${disk.image},format=raw,if=virtio,cache=unsafe`],
      ["-device", "virtio-rng-pci"],
      ["-netdev", `user,id=host,ipv6=off,hostfwd=tcp:${place.address}:${KUBELET_PORT}-:${KUBELET_PORT}`],
      ["-device", "virtio-net-pci,netdev=host,romfile="],
      ["-netdev", `socket,id=cable,localaddr=127.0.0.1:${place.cablePort},udp=127.0.0.1:${peerOf(place).cablePort}`],
      ["-device", `virtio-net-pci,netdev=cable,mac=${place.mac},romfile=`],
      ["-chardev", `socket,id=agent,path=${this.#agentSocket},server=on,wait=off`],
      ["-device", "virtio-serial-pci"],
      ["-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"],
    ];
    // Linux divides CPU time between sessions first. Without setsid, both guests and the control plane get one share.
    this.qemu = workspace.start("setsid", ["qemu-system-x86_64", "-nodefaults", ...options.flat()]);
  }

  /** Runs a program directly on the guest, without Kubernetes, and returns its output. */
  async run(path: string, ...arg: string[]): Promise<string> {
    const { pid } = await this.#ask<{ pid: number }>("guest-exec", { path, arg, "capture-output": true });
    const ended = await until(
      async () => {
        const execution = await this.#ask<Execution>("guest-exec-status", { pid });
        return execution.exited && execution;
      },
      { what: `${path} to end on ${this.name}` },
    );
    const [stdout = "", stderr] = [ended["out-data"], ended["err-data"]].map((data) =>
      Buffer.from(data ?? "", "base64").toString(),
    );
    if (ended.exitcode !== 0) throw new Error(`${[path, ...arg].join(" ")} failed on ${this.name}: ${stderr}`);
    return stdout.trim();
  }

  #ask<T>(execute: string, parameters: object): Promise<T> {
    return this.#turn(async () => {
      const socket = connect({ path: this.#agentSocket, signal: AbortSignal.timeout(60_000) });
      try {
        socket.write(`${JSON.stringify({ execute, arguments: parameters })}\n`);
        for await (const line of createInterface({ input: socket })) {
          const answer = JSON.parse(line);
          if (answer.error) throw new Error(`${execute} failed on ${this.name}: ${answer.error.desc}`);
          return answer.return as T;
        }
        throw new Error(`the guest agent of ${this.name} did not answer`);
      } finally {
        socket.destroy();
      }
    });
  }
}
