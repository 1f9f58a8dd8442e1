import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { podToRead, tailOf } from "../../../../src/gpu/runs/failure-log.ts";
import { RunAttempt } from "../../../../src/gpu/runs/workload/attempt.ts";
import { ncclLog } from "../logs/samples.ts";
import { CUSTOM, NCCL, PENDING, podOf, runOf } from "./samples.ts";
import { scene } from "./scene.ts";

/** A time in minutes that is past the default `timeoutPerJob`. */
const LATE = 31;
const WAITING = { waiting: { reason: "PodInitializing" } };

const run = runOf(NCCL);
const pod = (...args) => podOf(run, ...args);
const workersOf = (owner) => [podOf(owner, "worker-0"), podOf(owner, "worker-1")];
const workers = workersOf(run);

function record(name, reason, { exitCode = 0, node = "a", container = name.split("-")[0], ...rest } = {}) {
  return { pod: name, node, container, exitCode, reason, tail: `${name}/${container}\n`, ...rest };
}

const earlier = record("launcher-first", "NcclError", { exitCode: 3 });
const noLogs = (request) => request.includes("/log?");
const noLaunchers = (request) => request.includes("role=launcher");

describe("the pod that a time-out reads", () => {
  test.each([
    ["a running launcher before a finished one", [pod("launcher-1", 1), pod("launcher-2")], workers, "launcher-2"],
    ["a finished launcher before a running worker", [pod("launcher-1", 1)], workers, "launcher-1"],
    ["a running worker before a finished one", [], [pod("worker-0", 0), pod("worker-1")], "worker-1"],
    ["a finished worker before one that never ran", [], [pod("worker-0", WAITING), pod("worker-1", 0)], "worker-1"],
    ["a worker before a launcher that never ran", [pod("launcher", WAITING)], workers, "worker-0"],
    ["the first of two running", [pod("launcher-1"), pod("launcher-2")], workers, "launcher-1"],
    ["the first of two finished", [pod("launcher-1", 1), pod("launcher-2", 2)], workers, "launcher-1"],
    ["no launcher of an earlier generation", [pod("launcher", "running", { attempt: 0 })], workers, "worker-0"],
    ["no evicted launcher", [pod("launcher", 143, { evicted: "EvictionByEvictionAPI" })], workers, "worker-0"],
    ["no preempted launcher", [pod("launcher", "running", { evicted: "PreemptionByScheduler" })], workers, "worker-0"],
  ])("is %s", (_, launchers, others, expected) => {
    expect(podToRead(new RunAttempt(run), launchers, others).metadata.name).toBe(expected);
  });
});

describe("on a time-out", () => {
  test("the running launcher is recorded with exit code 0, and not a worker's sshd", async () => {
    const { at } = await scene({ run, pods: [...workers, pod("launcher")] });
    const status = await at(LATE);
    expect(status).toMatchObject({ phase: "Failed", verdict: "Suspect", reason: "Timeout" });
    expect(status.failureLog).toEqual(record("launcher", "Timeout"));
  });

  test("the log is read and stored before anything is deleted", async () => {
    const { at, requests } = await scene({ run, pods: [...workers, pod("launcher")] });
    await at(LATE);
    await at(LATE);
    const order = requests.flatMap((request) => /\/log|^PUT|^DELETE/.exec(request) ?? []);
    expect(order).toEqual(["/log", "PUT", "DELETE", "DELETE"]);
  });

  test("the launcher is read live", async () => {
    const { at } = await scene({
      run,
      pods: [...workers, pod("launcher-new")],
      cached: { pods: [...workers, pod("launcher-old")] },
    });
    expect((await at(LATE)).failureLog).toEqual(record("launcher-new", "Timeout"));
  });

  test("a launcher that has passed meanwhile is no time-out", async () => {
    const cached = { pods: [...workers, pod("launcher")] };
    const { at } = await scene({
      run,
      pods: [...workers, pod("launcher", 0)],
      cached,
      logs: { "launcher/launcher": ncclLog() },
    });
    expect((await at(LATE)).verdict).toBe("Passed");
  });

  test("the generation is read live, so a cached one records nothing against the next", async () => {
    const next = runOf(NCCL, undefined, { attempts: 2, ...PENDING });
    const { at } = await scene({ run: next, pods: [...workers, pod("launcher")], cached: { run } });
    expect(await at(LATE)).toEqual(next.status);
  });

  test("a failed lookup of the launchers falls back to the workers", async () => {
    const { at } = await scene({ run, pods: [...workers, pod("launcher")], failing: noLaunchers });
    expect((await at(LATE)).failureLog).toEqual(record("worker-0", "Timeout"));
  });

  test("a finished pod keeps its real exit code", async () => {
    const cached = { pods: [...workers, pod("launcher")] };
    const { at } = await scene({ run, pods: [pod("worker-0", 137), pod("worker-1", 1)], cached, failing: noLaunchers });
    expect((await at(LATE)).failureLog).toEqual(record("worker-0", "Timeout", { exitCode: 137 }));
  });

  test.each([
    ["replaces an earlier failure", earlier, undefined, record("launcher", "Timeout")],
    ["keeps an earlier time-out", record("launcher-first", "Timeout"), undefined, record("launcher-first", "Timeout")],
    ["that cannot be opened keeps the earlier record", earlier, noLogs, earlier],
    [
      "that cannot be opened, with none before, has no tail",
      undefined,
      noLogs,
      record("launcher", "Timeout", { tail: undefined }),
    ],
  ])("a log %s", async (_, failureLog, failing, expected) => {
    const again = runOf(NCCL, undefined, { failureLog });
    const { at } = await scene({ run: again, pods: [...workers, pod("launcher")], failing });
    await at(LATE);
    const status = await at(LATE + 1);
    expect([status.reason, status.failureLog]).toEqual(["Timeout", expected]);
  });
});

describe("on a failure", () => {
  test("the launcher is read at once, while its workers run and its Job says nothing", async () => {
    const { at } = await scene({ run, pods: [...workers, pod("launcher", 3)] });
    expect((await at(0)).failureLog).toEqual(record("launcher", "Truncated", { exitCode: 3 }));
  });

  test("an init container that failed is the one read", async () => {
    const { at } = await scene({ run, pods: [...workers, pod("launcher", WAITING, { init: 1 })] });
    const expected = record("launcher", "WorkersUnreachable", { exitCode: 1, container: "wait-for-workers" });
    expect(await at(0)).toMatchObject({ verdict: "BadSetup", failureLog: expected });
  });

  test.each(["launcher", "worker-1"])("an evicted %s is retried, uses no retry and leaves no record", async (name) => {
    const ended = ["launcher", "worker-0", "worker-1"].map((each) =>
      pod(each, 143, { evicted: each === name && "EvictionByEvictionAPI" }),
    );
    const { at } = await scene({ run, pods: ended });
    const status = await at(0);
    expect(status).toMatchObject({ phase: "Pending", reason: "Disrupted", attempts: 2, disruptionCount: 1 });
    expect([status.retryCount, status.failureLog]).toEqual([undefined, undefined]);
  });

  test("a launcher of an earlier generation does not fail the next", async () => {
    const next = runOf(NCCL, undefined, { attempts: 2 });
    const { at } = await scene({
      run: next,
      pods: [pod("launcher-old", 3), ...workersOf(next), podOf(next, "launcher")],
    });
    expect(await at(0)).toEqual(next.status);
  });

  test("with retries, the first failed attempt is kept", async () => {
    const last = runOf({ ...NCCL, retries: 1 }, undefined, { attempts: 2, retryCount: 1, failureLog: earlier });
    const { at } = await scene({ run: last, pods: [...workersOf(last), podOf(last, "launcher", 9)] });
    expect(await at(0)).toMatchObject({ phase: "Failed", failureLog: earlier });
  });

  test("the record is dropped when the run then succeeds", async () => {
    const again = runOf(NCCL, undefined, { failureLog: earlier });
    const { at } = await scene({
      run: again,
      pods: [...workers, pod("launcher", 0)],
      logs: { "launcher/launcher": ncclLog() },
    });
    const status = await at(0);
    expect([status.phase, status.failureLog]).toEqual(["Succeeded", undefined]);
  });

  test.each([
    ["is dropped on a restart from a checkpoint", "saved 10\n", ["Restarting", undefined]],
    ["stays when there is no checkpoint to restart from", "step 1\n", ["Error", earlier]],
  ])("the record %s", async (_, log, expected) => {
    const training = runOf({ ...CUSTOM, custom: { checkpoint: { claimName: "c", pattern: "^saved" } } }, ["a"], {
      failureLog: earlier,
    });
    const { at } = await scene({
      run: training,
      pods: [podOf(training, "worker-0", 1)],
      logs: { "worker-0/worker": log },
    });
    const status = await at(0);
    expect([status.reason, status.failureLog]).toEqual(expected);
  });

  test("the whole log is judged, and its last 800 lines are kept", async () => {
    const noise = Array.from({ length: 900 }, (_, line) => `line ${line}\n`);
    const logs = { "launcher/launcher": ncclLog({ wrong: 5 }) + noise.join("") };
    const { at } = await scene({ run, pods: [...workers, pod("launcher", 7)], logs });
    expect((await at(0)).failureLog).toMatchObject({ reason: "WrongValues", tail: noise.slice(100).join("") });
  });

  test("a log past 32 MiB is no pass, and its true end is kept", async () => {
    const logs = { "launcher/launcher": `${ncclLog()}${"x".repeat(33 * 2 ** 20)}\nthe end\n` };
    const { at } = await scene({ run, pods: [...workers, pod("launcher", 0)], logs });
    expect((await at(0)).failureLog).toMatchObject({ reason: "TooLarge", tail: `${"x".repeat(32_759)}\nthe end\n` });
  });
});

test("a tail is the longest end within 800 lines and 32 KiB, cut between characters", () => {
  const piece = fc.tuple(fc.constantFrom("a", "é", "😀", "€", "\n", "x\r\n"), fc.nat(9000));
  const property = fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
    const log = pieces.map(([text, times]) => text.repeat(times)).join("");
    const tail = tailOf(log);
    const [bytes, lines] = [Buffer.byteLength(tail), tail.split(/(?<=\n)/).length];
    expect(log.endsWith(tail) && bytes <= 32_768 && lines <= 800).toBe(true);
    expect(tail === log || bytes > 32_764 || lines === 800).toBe(true);
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});
