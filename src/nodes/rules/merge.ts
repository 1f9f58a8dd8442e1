import type { NodeConfigSpec } from "../../api/node-config.ts";
import { digestOf } from "../../base/digest.ts";
import { compareText } from "../../base/text.ts";
import { type ConfigConflict, conflictsAmong } from "./conflicts.ts";
import type { NodeItems, UnitItem, UserKeys } from "./items.ts";

export interface NamedConfig {
  readonly metadata: { readonly name: string };
  readonly spec: NodeConfigSpec;
}

export interface DesiredItems {
  readonly items: NodeItems;
  /** A digest of the items alone, so renaming or splitting a config changes no node. */
  readonly revision: string;
  /** While there is a conflict, nothing is applied to the node. */
  readonly conflicts: readonly ConfigConflict[];
  /** Each config's own items, by its name. */
  readonly sources: ReadonlyMap<string, NodeItems>;
}

/** The revision of a node that has no items. */
export const EMPTY_REVISION = digestOf(union([]));

/** Merges the configs that select one node. Their order does not matter. */
export function mergeConfigs(configs: readonly NamedConfig[]): DesiredItems {
  const named = lastOfEach(configs, ({ metadata }) => metadata.name);
  const sources = new Map(named.map(({ metadata, spec }) => [metadata.name, itemsOf(spec)]));
  const items = union([...sources.values()]);
  return { items, revision: digestOf(items), conflicts: conflictsAmong(sources), sources };
}

function itemsOf({ files = [], units = [], sshKeys = [], kernelArguments = [] }: NodeConfigSpec): NodeItems {
  return {
    files: files.map(({ path, content, mode = 0o644 }) => ({
      path,
      content,
      mode: typeof mode === "string" ? Number.parseInt(mode, 8) : mode,
    })),
    units: units.map((unit) => ({ ...unit, dropIns: unit.dropIns ?? [] })),
    sshKeys: sshKeys.map(({ user, keys }) => ({ user, keys: keys.map((key) => key.trim()) })),
    kernelArguments,
  };
}

function union(all: readonly NodeItems[]): NodeItems {
  const files = all.flatMap((items) => items.files);
  return {
    files: lastOfEach(files, ({ path }) => path),
    units: joinUnits(all.flatMap(({ units }) => units)),
    sshKeys: joinKeys(all.flatMap(({ sshKeys }) => sshKeys)),
    // Keep repeats within one config, because each `hugepages` applies to the `hugepagesz` before it.
    kernelArguments: all.reduce<string[]>(
      (earlier, { kernelArguments }) => earlier.concat(kernelArguments.filter((each) => !earlier.includes(each))),
      [],
    ),
  };
}

function joinUnits(units: readonly UnitItem[]): UnitItem[] {
  const joined = new Map<string, UnitItem>();
  for (const unit of units) {
    const earlier = joined.get(unit.name);
    const dropIns = lastOfEach([...(earlier?.dropIns ?? []), ...unit.dropIns], ({ name }) => name);
    joined.set(unit.name, { ...earlier, ...unit, dropIns });
  }
  return lastOfEach([...joined.values()], ({ name }) => name);
}

function joinKeys(all: readonly UserKeys[]): UserKeys[] {
  const keysOf = (name: string): string[] => all.flatMap(({ user, keys }) => (user === name ? keys : []));
  return lastOfEach(all, ({ user }) => user)
    .map(({ user }) => ({ user, keys: lastOfEach(keysOf(user), (key) => key) }))
    .filter(({ keys }) => keys.length > 0);
}

/** Keeps the last item with each key, and sorts the result by key. */
function lastOfEach<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  const byKey = new Map(items.map((item) => [keyOf(item), item]));
  return [...byKey].sort(([a], [b]) => compareText(a, b)).map(([, item]) => item);
}
