// Git does not say which labels nodes have, so a change is tried on made-up nodes that stand for all of them.

import type { Labels } from "../../api/resource.ts";
import { type LabelSelector, selects } from "../../api/selector.ts";
import { groupsOf, sortedSet } from "../collections.ts";

/** Only many selectors on unrelated labels come near it, and the nodes with the fewest labels are kept. */
const MOST_SAMPLES = 256;
/** No label can have this value, so it stands for any that no selector names. */
const OTHER = "*";

/** For each way in which `others` can match or miss it, the labels of one node that all of `required` select. */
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

/** As kubectl writes it. Empty where it selects every node. */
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
