import type { Kind } from "./kind.ts";
import { NodeConfig } from "./node-config.ts";
import { NodeDisruptionPolicy } from "./node-disruption-policy.ts";
import { NodeState } from "./node-state.ts";

export const NODE_KINDS: readonly Kind[] = [NodeConfig, NodeDisruptionPolicy, NodeState];
