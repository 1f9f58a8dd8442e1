import type { NodeItems } from "../../rules/items.ts";
import type { DesiredItems } from "../../rules/merge.ts";
import type { Applied, ConfigItem } from "../state/format.ts";

export const KERNEL: ConfigItem = { kind: "kernelArguments", name: "" };

export function sourcesOf({ sources }: DesiredItems): Applied["sources"] {
  return [...sources].map(([config, items]) => ({ config, subjects: subjectsOf(items) }));
}

/** The NodeConfigs that declare, or declared, one of the subjects. */
export function configsOf(sources: Applied["sources"], changed: readonly ConfigItem[]): string[] {
  const keyOf = ({ kind, name }: ConfigItem): string => `${kind} ${name}`;
  const keys = new Set(changed.map(keyOf));
  return sources.flatMap(({ config, subjects }) => (subjects.some((each) => keys.has(keyOf(each))) ? config : []));
}

function subjectsOf({ files, units, sshKeys, kernelArguments }: NodeItems): ConfigItem[] {
  return [
    ...files.map(({ path }): ConfigItem => ({ kind: "file", name: path })),
    ...units.map(({ name }): ConfigItem => ({ kind: "unit", name })),
    ...sshKeys.map(({ user }): ConfigItem => ({ kind: "sshKeys", name: user })),
    ...(kernelArguments.length > 0 ? [KERNEL] : []),
  ];
}
