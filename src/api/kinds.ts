import { Certification } from "./certification.ts";
import { CheckRun } from "./check-run.ts";
import { GpuReadinessPolicy } from "./gpu-readiness-policy.ts";
import type { Kind } from "./kind.ts";
import { NodeConfig } from "./node-config.ts";
import { NodeDisruptionPolicy } from "./node-disruption-policy.ts";
import { NodeState } from "./node-state.ts";

export const KINDS: readonly Kind[] = [
  GpuReadinessPolicy,
  Certification,
  CheckRun,
  NodeConfig,
  NodeDisruptionPolicy,
  NodeState,
];
