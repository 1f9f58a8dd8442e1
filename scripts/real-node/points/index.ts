import type { Point } from "./point.ts";
import { runtimeStarts } from "./runtime-starts.ts";
import { startupProbe } from "./startup-probe.ts";

export const POINTS: readonly Point[] = [runtimeStarts, startupProbe];
