import { spawn } from "node:child_process";
import { once } from "node:events";
import { readIfExists } from "../../../src/system/files.ts";

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env?: NodeJS.ProcessEnv;
  /** `check` exits 1 on the faults that real charts have. */
  readonly mayFindFaults?: boolean;
}

export interface Sample {
  readonly wall: number;
  /** The user and system seconds of all processes. Only Linux reports them. */
  readonly cpu: number;
}

/** Returns standard error. Output is read and dropped, so that no contestant is spared writing it. */
export async function execute({ program, args, cwd, env, mayFindFaults }: Command): Promise<string> {
  // With extra certificates, Node reads them all before it runs anything. Nothing here uses TLS.
  const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
  const child = spawn(program, args, { cwd, env: { ...inherited, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  let stderr = "";
  child.stdout.resume();
  child.stderr.on("data", (chunk) => (stderr += chunk));
  const [code] = await once(child, "close");
  if (code === 0 || (code === 1 && mayFindFaults && !/^error|^\s+at /m.test(stderr))) return stderr;
  throw new Error(`${program} ${args.join(" ")} exited with ${code}:\n${stderr}`);
}

function childrenCpu(): number {
  const fields = readIfExists("/proc/self/stat")?.toString().split(") ").at(-1)?.split(" ") ?? [];
  return (Number(fields[13]) + Number(fields[14])) / 100;
}

export async function timed(work: () => Promise<unknown>): Promise<Sample> {
  const [wall, cpu] = [performance.now(), childrenCpu()];
  await work();
  return { wall: (performance.now() - wall) / 1000, cpu: childrenCpu() - cpu };
}
