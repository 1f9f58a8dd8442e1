import { Certification } from "./certification.ts";
import { CheckRun } from "./check-run.ts";
import { GpuReadinessPolicy } from "./gpu-readiness-policy.ts";
import type { Kind } from "./kind.ts";

export const GPU_KINDS: readonly Kind[] = [GpuReadinessPolicy, Certification, CheckRun];
