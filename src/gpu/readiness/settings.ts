import type { ReadinessPolicySpec } from "../../api/gpu-readiness-policy.ts";
import { digestOf } from "../../base/digest.ts";

/** Resolves a limit that is either a count, or a percentage of the nodes rounded up. */
export function countOf(limit: number | string, nodes: number): number {
  return typeof limit === "number" ? limit : Math.ceil((Number.parseInt(limit, 10) * nodes) / 100);
}

const digests = new WeakMap<object, string>();

/** Returns a digest of every setting that can change a node's result. */
export function checksDigestOf(spec: Pick<ReadinessPolicySpec, "checks" | "isolation">): string {
  const digest = digests.get(spec) ?? digestOf([spec.checks, spec.isolation]);
  digests.set(spec, digest);
  return digest;
}
