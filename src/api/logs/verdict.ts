/**
 * What a log shows, before any threshold. `error`: the tool did not run. `invalid`: it ran and proves nothing.
 * `incomplete`: the log ends early.
 */
export type Verdict = "pass" | "fail" | "error" | "invalid" | "incomplete";

/** What a log that is no pass points at. Only `hardware` may count against a node with no retest. */
export type Blame = "hardware" | "setup" | "unknown";
