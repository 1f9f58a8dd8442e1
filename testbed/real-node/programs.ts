import { basename } from "node:path";
import { KubegraftError } from "../../src/base/errors.ts";
import { indent } from "../../src/base/text.ts";
import { type RunOptions, run } from "../../src/system/process.ts";

/** Each program that this machine must have, and its Debian package. */
const NEEDED = {
  "qemu-system-x86_64": "qemu-system-x86",
  debootstrap: "debootstrap",
  "mkfs.ext4": "e2fsprogs",
  ip: "iproute2",
  unshare: "util-linux",
};

export async function requireMachine(): Promise<void> {
  if (process.platform !== "linux" || process.arch !== "x64" || process.getuid?.() !== 0) {
    throw new KubegraftError("real-node", "the real-node test needs root on x86-64 Linux", {
      hint: "It makes Debian root file systems and a network namespace.",
    });
  }
  const missing: string[] = [];
  for (const [program, debianPackage] of Object.entries(NEEDED)) {
    await run(program, ["--version"], { timeoutSeconds: 60 }).catch(() => missing.push(debianPackage));
  }
  if (missing.length === 0) return;
  throw new KubegraftError("real-node", "the real-node test needs programs that are not installed", {
    hint: `Run: apt-get install --no-install-recommends ${missing.join(" ")}`,
  });
}

/** Runs a program and returns its output. Throws if the program fails. */
export async function must(
  program: string,
  args: readonly string[],
  options: Partial<RunOptions> = {},
): Promise<string> {
  const { ok, stdout, stderr } = await run(program, args, { timeoutSeconds: 1800, ...options });
  if (ok) return stdout.toString();
  const lastLines = `${stdout}${stderr}`.trim().split("\n").slice(-15).join("\n");
  throw new KubegraftError("real-node", `${basename(program)} ${args.join(" ")} failed\n${indent(lastLines)}`);
}
