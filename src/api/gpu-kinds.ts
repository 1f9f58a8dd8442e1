import type { Kind } from "./kind.ts";

export const GPU_KINDS: readonly Kind[] = [];
