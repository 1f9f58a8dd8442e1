import { isDeepStrictEqual } from "node:util";
import { compareText } from "../../base/text.ts";
import type { NodeItems } from "./items.ts";

export interface NodeFileChange {
  readonly path: string;
  /** The text before and after, absent where there is no file. Only the `Special` action reads them. */
  readonly before?: string | undefined;
  readonly after?: string | undefined;
}

/** The items that are added, changed or removed. */
export interface NodeChange {
  readonly files: readonly NodeFileChange[];
  readonly units: readonly string[];
  readonly sshKeys: boolean;
  readonly kernelArguments: boolean;
}

export function changeBetween(before: NodeItems, after: NodeItems): NodeChange {
  return {
    files: differing(before.files, after.files, ({ path }) => path).map(([path, old, next]) => ({
      path,
      before: old?.content,
      after: next?.content,
    })),
    units: differing(before.units, after.units, ({ name }) => name).map(([name]) => name),
    sshKeys: !isDeepStrictEqual(before.sshKeys, after.sshKeys),
    kernelArguments: !isDeepStrictEqual(before.kernelArguments, after.kernelArguments),
  };
}

export function isEmptyChange({ files, units, sshKeys, kernelArguments }: NodeChange): boolean {
  return files.length === 0 && units.length === 0 && !sshKeys && !kernelArguments;
}

/** The names of the configs that declare a changed item. */
export function configsBehind(
  change: NodeChange,
  sources: Iterable<readonly [name: string, items: NodeItems]>,
): string[] {
  const paths = new Set(change.files.map(({ path }) => path));
  const touched = ({ files, units, sshKeys, kernelArguments }: NodeItems): boolean =>
    files.some(({ path }) => paths.has(path)) ||
    units.some(({ name }) => change.units.includes(name)) ||
    (change.sshKeys && sshKeys.length > 0) ||
    (change.kernelArguments && kernelArguments.length > 0);
  return [...sources].flatMap(([name, items]) => (touched(items) ? name : []));
}

function differing<T>(before: readonly T[], after: readonly T[], keyOf: (item: T) => string) {
  const old = new Map(before.map((item) => [keyOf(item), item]));
  const next = new Map(after.map((item) => [keyOf(item), item]));
  return [...new Set([...old.keys(), ...next.keys()])]
    .sort(compareText)
    .map((key) => [key, old.get(key), next.get(key)] as const)
    .filter(([, a, b]) => !isDeepStrictEqual(a, b));
}
