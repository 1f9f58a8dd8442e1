/** Go's form in whole numbers, with days. */
export const DURATION = /^([0-9]{1,6}(ms|s|m|h|d))+$/;

const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

export function millisecondsOf(duration: string): number {
  return [...duration.matchAll(/(\d+)(ms|s|m|h|d)/g)].reduce(
    (total, [, count, unit]) => total + Number(count) * UNITS[unit as keyof typeof UNITS],
    0,
  );
}

/** In its largest unit that counts at least two, as kubectl shows ages. */
export function describeDuration(milliseconds: number): string {
  const unit = (["d", "h", "m"] as const).find((each) => milliseconds >= 2 * UNITS[each]) ?? "s";
  return `${Math.floor(Math.max(0, milliseconds) / UNITS[unit])}${unit}`;
}
