import type { Labels } from "../api/resource.ts";
import type { LabelSelector } from "../api/selector.ts";

export function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels = {}): boolean {
  const labelled = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(matchLabels).every(([key, value]) => labelled(key) === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labelled(key);
      if (operator === "Exists" || operator === "DoesNotExist")
        return (value !== undefined) === (operator === "Exists");
      return (value !== undefined && (values ?? []).includes(value)) === (operator === "In");
    })
  );
}
