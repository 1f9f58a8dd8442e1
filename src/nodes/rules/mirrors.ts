import type { NodeFileChange } from "./change.ts";

/**
 * Whether a registry file only gains TOML tables, so that every running image still comes from where it did. When in
 * doubt, it returns false.
 */
export function onlyAddsMirrors({ before = "", after }: NodeFileChange): boolean {
  if (after === undefined) return false;
  const kept = tablesOf(before);
  let found = 0;
  for (const table of tablesOf(after)) {
    if (table === kept[found]) found++;
    else if (/^blocked\s*=\s*true/m.test(table)) return false;
  }
  return found === kept.length;
}

/** Splits TOML into tables. A mirror's table is prefixed with its registry's, because its meaning depends on that. */
function tablesOf(text: string): string[] {
  const lines = text.split("\n").map((line) => line.trim());
  const meant = lines.filter((line) => line !== "" && !line.startsWith("#")).join("\n");
  let registry = "";
  return meant
    .split(/\n(?=\[)/)
    .filter((table) => table !== "")
    .map((table) => {
      if (table.startsWith("[[registry]]")) registry = table;
      return table.startsWith("[[registry.") ? `${registry}\n${table}` : table;
    });
}
