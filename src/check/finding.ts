import { asUserError } from "../base/errors.ts";
import type { WAIVABLE_RULES } from "../project/config/schema.ts";

export type Rule =
  "vendor-modified" | "stale-render" | "stray-patch" | (typeof WAIVABLE_RULES)[number] | "unused-waiver";
export type Severity = "error" | "warning";

export interface Finding {
  readonly rule: Rule;
  readonly severity: Severity;
  /** `null` where no one package is at fault. */
  readonly package: string | null;
  readonly message: string;
  /** A path in the project, with `:line` where known. */
  readonly place: string;
  readonly fix: string;
  readonly cluster?: string | undefined;
  /** `Kind/namespace/name` or `Kind/name`, as a waiver names it. */
  readonly object?: string;
}

/** What a rule has to say, apart from where. */
export type Verdict = Pick<Finding, "rule" | "severity" | "message" | "fix">;

/** Turns a failure into a finding, so that it hides nothing else. The error's own place and hint win. */
export function failureFinding(thrown: unknown, fallback: Omit<Finding, "severity" | "message">): Finding {
  const { message, place = fallback.place, hint = fallback.fix } = asUserError(thrown);
  const { rule, cluster } = fallback;
  return { rule, severity: "error", package: fallback.package, message, place, fix: hint, cluster };
}
