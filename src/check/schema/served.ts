import { didYouMean } from "../../base/text.ts";
import { isServedIn, lifecycleOf, minorOf } from "../../objects/api-lifecycle.ts";
import { BUILTIN_KINDS, builtinApiVersions, TABLE_KUBERNETES } from "../../objects/builtin.ts";
import type { KubeObject } from "../../objects/object.ts";
import type { FindingText, Severity } from "../finding.ts";

/** A cluster that is newer than the table may accept what the table lacks, so it only gets a warning. */
export function tableSeverity(kubernetes: string): Severity {
  return minorOf(kubernetes) > minorOf(TABLE_KUBERNETES) ? "warning" : "error";
}

/** Explains why a default cluster of this Kubernetes version does not serve a built-in object, if it does not. */
export function whyNotServed(
  { apiVersion, kind }: KubeObject,
  kubernetes: string,
): Omit<FindingText, "rule"> | undefined {
  const minor = minorOf(kubernetes);
  const lifecycle = lifecycleOf(apiVersion, kind);
  const listed = BUILTIN_KINDS.find((api) => api.apiVersion === apiVersion && api.kind === kind);
  if (lifecycle ? isServedIn(lifecycle, minor) : listed?.servedByDefault) return undefined;

  const served = builtinApiVersions(kubernetes).filter((name) => name.endsWith(`/${kind}`));
  const versions = served.map((name) => name.slice(0, -kind.length - 1));
  const replacement = versions.find((each) => each === lifecycle?.replacement) ?? versions.at(-1);
  const fix = replacement
    ? `Use ${replacement}, by a newer version of the package, a value or a patch.`
    : "Leave the object out, by a value or a `dropObjects` step.";

  if (lifecycle) {
    const gone = minor >= (lifecycle.removed ?? Infinity);
    const change = gone ? `was removed in 1.${lifecycle.removed}` : `comes only with 1.${lifecycle.introduced}`;
    return { severity: "error", message: `${apiVersion} ${change}, and the cluster runs ${kubernetes}`, fix };
  }
  if (listed) {
    const message = `${apiVersion} is served only where the cluster switches it on`;
    return { severity: "warning", message, fix: `${fix} If it is on, waive this.` };
  }
  const kinds = BUILTIN_KINDS.map((api) => api.kind);
  return {
    severity: tableSeverity(kubernetes),
    message: `Kubernetes ${TABLE_KUBERNETES} has no ${kind} in ${apiVersion}`,
    fix: kinds.includes(kind) ? fix : (didYouMean(kind, kinds) ?? fix),
  };
}
