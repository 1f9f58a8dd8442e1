// Git does not record the labels of nodes, so a change is tried on sample nodes that cover every case.

import type { Labels } from "../../api/resource.ts";
import type { LabelSelector } from "../../api/selector.ts";
import { selects } from "../../kube/selector.ts";
import { groupsOf, sortedSet } from "../collections.ts";

/** Only many selectors on unrelated labels reach this limit. The samples with the fewest labels are then kept. */
const MOST_SAMPLES = 256;
/** Represents any value that no selector names. No real label can have this value. */
const OTHER = "*";

/** Returns one set of labels for each combination of `others` that can match a node which all of `required` select. */
export function sampleNodes(required: readonly LabelSelector[], others: readonly LabelSelector[]): Labels[] {
  const all = [...required, ...others];
  let samples = [{ labels: {} as Labels, matches: all.map(() => true) }];
  for (const key of sortedSet(all.flatMap(keysOf))) {
    const parts = all.map((selector) => partFor(selector, key));
    const choices = [{}, ...[...sortedSet(parts.flatMap(valuesOf)), OTHER].map((value) => ({ [key]: value }))];
    const extended = choices.flatMap((choice) =>
      samples.map(({ labels, matches }) => ({
        labels: { ...labels, ...choice },
        matches: parts.map((part, index) => matches[index] === true && selects(part, choice)),
      })),
    );
    const possible = extended.filter(({ matches }) => matches.slice(0, required.length).every(Boolean));
    samples = groupsOf(possible, ({ matches }) => matches.join())
      .map(([first]) => first)
      .slice(0, MOST_SAMPLES);
  }
  return samples.map(({ labels }) => labels);
}

/** Writes a selector as kubectl does. The text is empty if the selector matches every node. */
export function describeSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === "Exists" || operator === "DoesNotExist") return operator === "Exists" ? key : `!${key}`;
    return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  });
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join(",");
}

function keysOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string[] {
  return [...Object.keys(matchLabels), ...matchExpressions.map(({ key }) => key)];
}

function valuesOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string[] {
  return [...Object.values(matchLabels), ...matchExpressions.flatMap(({ values = [] }) => values)];
}

function partFor({ matchLabels = {}, matchExpressions = [] }: LabelSelector, key: string): LabelSelector {
  return {
    matchLabels: Object.fromEntries(Object.entries(matchLabels).filter(([name]) => name === key)),
    matchExpressions: matchExpressions.filter((each) => each.key === key),
  };
}
