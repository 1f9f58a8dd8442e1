/** A duration as Go writes it, such as `1h30m`, but in whole numbers only and with `d` for days. */
export const DURATION = /^([0-9]{1,6}(ms|s|m|h|d))+$/;

const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

export function millisecondsOf(duration: string): number {
  return [...duration.matchAll(/(\d+)(ms|s|m|h|d)/g)].reduce(
    (total, [, count, unit]) => total + Number(count) * UNITS[unit as keyof typeof UNITS],
    0,
  );
}

/** Writes a duration as kubectl shows ages: in the largest unit that fits at least twice. */
export function describeDuration(milliseconds: number): string {
  const unit = (["d", "h", "m"] as const).find((each) => milliseconds >= 2 * UNITS[each]) ?? "s";
  return `${Math.floor(Math.max(0, milliseconds) / UNITS[unit])}${unit}`;
}
