import type { Items } from "../../rules/items.ts";
import type { Desired } from "../../rules/merge.ts";
import type { Applied, Subject } from "../state/format.ts";

export const KERNEL: Subject = { kind: "kernelArguments", name: "" };

export function sourcesOf({ sources }: Desired): Applied["sources"] {
  return [...sources].map(([config, items]) => ({ config, subjects: subjectsOf(items) }));
}

/** The NodeConfigs that declare, or declared, one of the subjects. */
export function configsOf(sources: Applied["sources"], changed: readonly Subject[]): string[] {
  const keyOf = ({ kind, name }: Subject): string => `${kind} ${name}`;
  const keys = new Set(changed.map(keyOf));
  return sources.flatMap(({ config, subjects }) => (subjects.some((each) => keys.has(keyOf(each))) ? config : []));
}

function subjectsOf({ files, units, sshKeys, kernelArguments }: Items): Subject[] {
  return [
    ...files.map(({ path }): Subject => ({ kind: "file", name: path })),
    ...units.map(({ name }): Subject => ({ kind: "unit", name })),
    ...sshKeys.map(({ user }): Subject => ({ kind: "sshKeys", name: user })),
    ...(kernelArguments.length > 0 ? [KERNEL] : []),
  ];
}
