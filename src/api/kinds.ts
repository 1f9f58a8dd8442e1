import { GPU_KINDS } from "./gpu-kinds.ts";
import type { Kind } from "./kind.ts";
import { NODE_KINDS } from "./node-kinds.ts";

export const KINDS: readonly Kind[] = [...GPU_KINDS, ...NODE_KINDS];
