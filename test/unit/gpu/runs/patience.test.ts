import { describe, expect, test } from "vitest";
import { ContainerLog } from "../../../../testbed/cluster/container-log.ts";
import { ncclLog } from "../logs/samples.ts";
import { CUSTOM, NCCL, podOf, runOf } from "./samples.ts";
import { scene } from "./scene.ts";

describe("a log that cannot be opened", () => {
  const run = runOf(NCCL, ["a"]);
  const settings = { run, pods: [podOf(run, "worker-0", 0)], logs: { "worker-0/worker": ncclLog({ hosts: ["a"] }) } };

  test("is waited for, and then is no pass and blames no node", async () => {
    const { at } = await scene({ ...settings, failing: (request) => request.includes("/log") });
    expect([(await at(0)).phase, (await at(0.9)).phase]).toEqual(["Running", "Running"]);
    expect(await at(1)).toMatchObject({ verdict: "BadSetup", reason: "LogUnreadable" });
  });

  test("loses no result when the kubelet comes back", async () => {
    let away = true;
    const { at } = await scene({ ...settings, failing: (request) => away && request.includes("/log") });
    await at(0);
    away = false;
    expect((await at(0.5)).verdict).toBe("Passed");
  });
});

describe("a stall", () => {
  /** Looks once a minute, and gives the minute in which the run ended. `print` writes that minute's log. */
  async function endOf(check, print, failing) {
    const run = runOf(check, ["a"]);
    const logs = { "worker-0/worker": new ContainerLog() };
    const { at } = await scene({ run, pods: [podOf(run, "worker-0")], logs, failing });
    for (let minute = 0; minute <= 32; minute++) {
      const { phase, reason } = await at(minute);
      if (phase !== "Running") return `${reason} at ${minute}`;
      logs["worker-0/worker"].append(print(minute, logs) ?? "");
    }
  }
  const training = (custom) => ({ ...CUSTOM, stallTimeout: "4m", custom });

  test("of NCCL is found by silence, long before the time-out", async () => {
    expect(await endOf(NCCL, (minute) => (minute === 0 ? "# Using devices\n" : ""))).toBe("Stalled at 8");
  });

  test("is not looked for in other checks unless asked", async () => {
    expect(await endOf({ type: "dcgm-diag" }, () => "")).toBe("Timeout at 30");
  });

  test("is not hidden by lines that show no progress", async () => {
    const print = (minute) => (minute < 10 ? `step ${minute}\n` : "heartbeat\n");
    expect(await endOf(training({ progressPattern: "^step" }), print)).toBe("Stalled at 14");
    expect(await endOf(training({}), print)).toBe("Timeout at 30");
  });

  test("waits for the start-up time", async () => {
    expect(await endOf(training({ startupTime: "20m" }), () => "")).toBe("Stalled at 20");
  });

  test("is not a log that the kubelet has just rotated", async () => {
    const print = (minute, logs) => {
      if (minute === 11) logs["worker-0/worker"] = new ContainerLog();
      return minute % 3 === 0 ? "step\n" : "";
    };
    expect(await endOf(training({}), print)).toBe("Timeout at 30");
  });

  test("is not a log that cannot be opened", async () => {
    expect(
      await endOf(
        training({}),
        () => "",
        (request) => request.includes("sinceSeconds"),
      ),
    ).toBe("Timeout at 30");
  });
});
