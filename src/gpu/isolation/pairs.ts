/** Two node or group names, sorted and joined by a line break, which no node name or label value contains. */
export type NamePair = string;

export function pairOf(a: string, b: string): NamePair {
  return a < b ? `${a}\n${b}` : `${b}\n${a}`;
}

export function endsOf(pair: NamePair): [string, string] {
  return pair.split("\n") as [string, string];
}

export function pairsAmong(names: readonly string[]): NamePair[] {
  return [...new Set(names.flatMap((a, index) => names.slice(index + 1).map((b) => pairOf(a, b))))];
}
