import { DAYS, type MaintenanceWindow } from "../../api/node-disruption-policy.ts";
import { remember } from "../../base/parallel.ts";

/** Whether the window is open by its zone's clock. One that crosses midnight belongs to the day on which it opens. */
export function isWithin({ days = [...DAYS], start, end, timeZone }: MaintenanceWindow, now: number): boolean {
  const { weekday, hour, minute } = Object.fromEntries(
    clockIn(timeZone)
      .formatToParts(now)
      .map(({ type, value }) => [type, value]),
  );
  const time = `${hour}:${minute}`;
  const today = (DAYS as readonly unknown[]).indexOf(weekday);
  const opensOn = (index: number): boolean => days.some((day) => day === DAYS.at(index));
  if (start < end) return opensOn(today) && start <= time && time < end;
  return (opensOn(today) && start <= time) || (opensOn(today - 1) && time < end);
}

export function describeWindow({ days, start, end, timeZone }: MaintenanceWindow): string {
  return `${days?.join(", ") ?? "daily"} ${start} to ${end} ${timeZone}`;
}

export function isTimeZone(name: string): boolean {
  try {
    clockIn(name);
    return true;
  } catch {
    return false;
  }
}

const clocks = new Map<string, Intl.DateTimeFormat>();

/** Caches the formatters, because each holds a lot of native memory until it is garbage collected. */
function clockIn(timeZone: string): Intl.DateTimeFormat {
  const shown = { weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  return remember(clocks, timeZone, () => new Intl.DateTimeFormat("en-US", { timeZone, ...shown }));
}
