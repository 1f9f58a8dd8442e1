import type { Certification } from "../../../api/certification.ts";
import type { Check } from "../../../api/check.ts";
import { type GpuReadinessPolicy, type Isolation, isolationSchema } from "../../../api/gpu-readiness-policy.ts";
import { controllerOf } from "../../../api/resource.ts";
import { millisecondsOf } from "../../../base/duration.ts";
import type { ReadinessFleet } from "../fleet.ts";
import type { CheckNeeds } from "../obstacles.ts";
import { checksDigestOf, countOf } from "../settings.ts";

/** What a Certification runs under: its policy's settings, or its own. */
export interface CertificationTerms {
  readonly policy: GpuReadinessPolicy | undefined;
  readonly checks: readonly Check[];
  readonly isolation: Isolation;
  readonly digest: string;
  /** How many nodes may be in runs at once, over all Certifications of the policy. */
  readonly limit: number;
  /** For how many milliseconds a helper that was busy is not looked at again. */
  readonly busyFor: number;
  needsOf(node: string): CheckNeeds;
}

/** Nothing if its policy is missing. */
export function termsOf(certification: Certification, fleet: ReadinessFleet): CertificationTerms | undefined {
  const { spec } = certification;
  const policy = fleet.policy(spec.policy);
  const own = spec.checks && { checks: spec.checks, isolation: spec.isolation ?? isolationSchema.parse({}) };
  const settings = own ?? policy?.spec;
  if (!settings) return undefined;

  const { checks, isolation } = settings;
  const limit = policy ? countOf(policy.spec.maxConcurrentNodes, fleet.nodesOf(policy).length || 1) : Infinity;
  // A cordon says that someone is at work on the node. A person who asks for a certification knows that.
  const byPerson = !policy || controllerOf(certification)?.uid !== policy.metadata.uid;
  return {
    policy,
    checks,
    isolation: { ...isolation, maxNodesPerRun: Math.min(isolation.maxNodesPerRun, Math.max(2, limit)) },
    digest: checksDigestOf(settings),
    limit,
    busyFor: policy ? millisecondsOf(policy.spec.idlePollInterval) : 0,
    needsOf: (node) => ({ checks, despiteCordon: byPerson || (fleet.recordOf(node)?.requested ?? false) }),
  };
}
