import type { Kind } from "./kind.ts";

export const NODE_KINDS: readonly Kind[] = [];
