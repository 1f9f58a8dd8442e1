import { posix } from "node:path";
import { filesOf, type NodeItems } from "./items.ts";
import { ADDITIVE, parameterOf } from "./kernel-arguments.ts";

export interface ConfigConflict {
  /** A path, `the enabling of UNIT` or `kernel argument NAME`. */
  readonly item: string;
  readonly configs: readonly string[];
}

type Claim = readonly [item: string, value: string];

export function conflictsAmong(sources: ReadonlyMap<string, NodeItems>): ConfigConflict[] {
  const claims = new Map<string, { values: Set<string>; configs: Set<string> }>();
  for (const [config, items] of sources) {
    for (const [item, value] of [...pathClaims(items), ...enablingClaims(items), ...argumentClaims(items)]) {
      const claim = claims.get(item) ?? { values: new Set(), configs: new Set() };
      claim.values.add(value);
      claim.configs.add(config);
      claims.set(item, claim);
    }
  }
  return [...claims].flatMap(([item, { values, configs }]) => (values.size > 1 ? { item, configs: [...configs] } : []));
}

export function describeConflict({ item, configs }: ConfigConflict): string {
  return configs.length > 1
    ? `NodeConfigs ${configs.join(" and ")} disagree on ${item}`
    : `NodeConfig ${configs[0]} declares ${item} in two ways`;
}

/** Claims each path as a plain file, a unit's file or a parent directory. Two different claims on a path conflict. */
function pathClaims(items: NodeItems): Claim[] {
  const written = filesOf(items).map((file): Claim => [file.path, `${file.subject.kind} ${file.mode} ${file.content}`]);
  return [...written, ...written.flatMap(([path]) => directoriesOf(path).map((each): Claim => [each, "directory"]))];
}

function directoriesOf(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === path ? [] : [parent, ...directoriesOf(parent)];
}

function enablingClaims({ units }: NodeItems): Claim[] {
  return units.flatMap(({ name, enabled }): Claim[] =>
    enabled === undefined ? [] : [[`the enabling of ${name}`, String(enabled)]],
  );
}

function argumentClaims({ kernelArguments }: NodeItems): Claim[] {
  const valuesOf = (name: string): string[] =>
    kernelArguments.filter((each) => parameterOf(each) === name).map((each) => each.slice(name.length));
  return [...new Set(kernelArguments.map(parameterOf))]
    .filter((name) => !ADDITIVE.has(name))
    .map((name) => [`kernel argument ${name}`, valuesOf(name).join(" ")]);
}
