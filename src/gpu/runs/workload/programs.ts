import type { V1EnvVar } from "@kubernetes/client-node";
import type { Check } from "../../../api/check.ts";
import { dcgmSettings, ncclSettings } from "../../../api/check-settings.ts";
import { collectiveOf, isNccl, type RunAttempt } from "./attempt.ts";
import { inputOf } from "./oversized.ts";
import { script, WITH_HOST_ENGINE } from "./scripts.ts";

const NCCL_IMAGE = "ghcr.io/coreweave/nccl-tests:12.9.1-devel-ubuntu22.04-nccl2.30.4-1-2eedd7c";
/** The container toolkit puts `nvidia-smi` into any image, so one pull serves both checks. */
const DCGM_IMAGE = "nvcr.io/nvidia/cloud-native/dcgm:4.5.2-1-ubuntu22.04";

export interface ContainerProgram {
  readonly command: string[];
  readonly args: string[];
  readonly env: V1EnvVar[];
}

export function imageOf(check: Check): string {
  return check.image ?? (isNccl(check) ? NCCL_IMAGE : DCGM_IMAGE);
}

/** Returns the program that the check runs, either in each worker or as each MPI rank. */
export function programOf(attempt: RunAttempt): ContainerProgram {
  const { command, args, env } = inputOf(attempt.check);
  const ours = ownProgram(attempt, command);
  return { command: ours.command, args: [...ours.args, ...args], env: overlaid(ours.env, env) };
}

export function overlaid(defaults: readonly V1EnvVar[], env: readonly V1EnvVar[]): V1EnvVar[] {
  return [...defaults.filter(({ name }) => !env.some((variable) => variable.name === name)), ...env];
}

export function variables(values: Readonly<Record<string, string | number | undefined>>): V1EnvVar[] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : { name, value: String(value) }));
}

function ownProgram(attempt: RunAttempt, command: string[] | undefined): ContainerProgram {
  const { check, nodes, gpusPerNode } = attempt;
  switch (check.type) {
    case "gpu-health":
      return { command: command ?? ["nvidia-smi"], args: ["-q"], env: [] };
    case "dcgm-diag": {
      const { level, hostEngine } = dcgmSettings.parse(check.dcgm ?? {});
      return {
        command: [...(hostEngine ? [] : script("dcgm-diag", WITH_HOST_ENGINE)), ...(command ?? ["dcgmi"])],
        args: ["diag", ...(hostEngine ? ["--host", hostEngine] : []), "-r", String(level), "-j"],
        env: [],
      };
    }
    case "custom":
      return {
        command: command ?? [],
        args: [],
        env: variables({
          KUBEGRAFT_NODE_COUNT: nodes.length,
          KUBEGRAFT_GPUS_PER_NODE: gpusPerNode,
          KUBEGRAFT_FIRST_WORKER: nodes.length > 1 ? attempt.address(0) : "localhost",
          KUBEGRAFT_CHECKPOINT_DIR: check.custom?.checkpoint?.mountPath,
          KUBEGRAFT_RESTART_COUNT: attempt.run.status?.restartCount ?? 0,
        }),
      };
    default: {
      const { binary, minBytes, maxBytes, iterations, cycles } = ncclSettings.parse(check.nccl ?? {});
      const sizes = ["-b", minBytes, "-e", maxBytes, "-f", 2];
      // Pass `-N` only when it is needed, because older builds of nccl-tests lack it.
      const repeats = ["-w", 5, "-n", iterations, ...(cycles > 1 ? ["-N", cycles] : [])];
      return {
        command: [binary ?? `/opt/nccl-tests/build/${collectiveOf(check)}_perf`],
        args: [...sizes, "-g", attempt.usesMpi ? 1 : gpusPerNode, "-c", 1, ...repeats].map(String),
        env: variables({ NCCL_DEBUG: "WARN" }),
      };
    }
  }
}
