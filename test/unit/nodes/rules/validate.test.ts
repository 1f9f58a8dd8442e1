import { expect, test } from "vitest";
import { problemsOf } from "../../../../src/nodes/rules/validate.ts";
import { isWithin } from "../../../../src/nodes/rules/window.ts";
import { fileEntries } from "../../../support/node-policy.ts";

test("each problem names its field", () => {
  const spec = {
    pools: [{ name: "gpu", nodeSelector: {}, files: fileEntries({ "/a": "Restart:mig@.service" }) }],
    rollout: { drainTimeout: "0s", maintenanceWindow: { start: "01:00", end: "02:00", timeZone: "Mars/Olympus" } },
  };
  expect(problemsOf(spec)).toEqual([
    "spec.pools[gpu].files[/a]: Restart needs an instance of the template mig@.service",
    'spec.rollout.maintenanceWindow.timeZone: "Mars/Olympus" is no IANA time zone',
    "spec.rollout.drainTimeout: must be longer than zero",
  ]);
  expect(problemsOf({ files: fileEntries({ "/a": "Restart:mig@0.service" }) })).toEqual([]);
});

// 4 January 2026 is a Sunday.
test.each([
  ["09:00", "17:00", "UTC", "2026-01-04T09:00Z", true],
  ["09:00", "17:00", "UTC", "2026-01-04T17:00Z", false],
  ["09:00", "17:00", "UTC", "2026-01-05T10:00Z", false],
  ["22:00", "02:00", "UTC", "2026-01-04T01:00Z", false],
  ["22:00", "02:00", "UTC", "2026-01-05T00:00Z", true],
  ["22:00", "02:00", "UTC", "2026-01-05T23:00Z", false],
  ["00:00", "00:00", "UTC", "2026-01-04T23:59Z", true],
  ["00:00", "00:00", "UTC", "2026-01-05T00:00Z", false],
  ["01:00", "02:00", "Asia/Tokyo", "2026-01-03T16:30Z", true],
  ["09:00", "10:00", "Europe/Berlin", "2026-01-04T07:30Z", false],
  ["09:00", "10:00", "Europe/Berlin", "2026-07-05T07:30Z", true],
])("Sundays from %s to %s %s hold %s: %s", (start, end, timeZone, now, expected) => {
  expect(isWithin({ days: ["Sun"], start, end, timeZone }, Date.parse(now))).toBe(expected);
});
