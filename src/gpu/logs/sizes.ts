const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

/** Formats a size in the largest binary unit that gives a whole number. */
export function formatSize(bytes: number): string {
  const power = UNITS.findLastIndex((_, index) => index === 0 || (bytes > 0 && bytes % 1024 ** index === 0));
  return `${bytes / 1024 ** power} ${UNITS[power]}`;
}

/** Reads `1024`, `8G`, `8Gi` or `8GiB`. Units are binary, as in nccl-tests' own flags. */
export function parseSize(text: string): number | undefined {
  const [, amount, unit = "B"] = /^(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?$/i.exec(text) ?? [];
  const bytes = Number(amount) * 1024 ** "BKMGT".indexOf(unit.toUpperCase());
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}
