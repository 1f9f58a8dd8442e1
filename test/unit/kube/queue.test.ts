import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Queue } from "../../../src/kube/queue.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function queueOf(work, width = 1) {
  const stop = new AbortController();
  const calls = [];
  const failures = [];
  const reconcile = async (key) => work(key, calls.push(key));
  const queue = new Queue(reconcile, { signal: stop.signal, width, onFailure: (key) => failures.push(key) });
  return { queue, calls, failures, stop };
}

const taking = (milliseconds) => () => new Promise((resolve) => setTimeout(resolve, milliseconds));

test("folds repeats, and takes a key that changed meanwhile once more, never twice at once", async () => {
  const { queue, calls } = queueOf(taking(100), 4);
  for (const key of ["a", "a", "b"]) queue.add(key);
  await vi.advanceTimersByTimeAsync(50);
  queue.add("a");
  queue.add("a");
  await vi.advanceTimersByTimeAsync(10);
  expect(calls).toEqual(["a", "b"]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(calls).toEqual(["a", "b", "a"]);
});

test("works on no more keys than its width", async () => {
  const { queue, calls } = queueOf(taking(100), 2);
  for (const key of ["a", "b", "c"]) queue.add(key);
  await vi.advanceTimersByTimeAsync(50);
  expect(calls).toEqual(["a", "b"]);
  await vi.advanceTimersByTimeAsync(100);
  expect(calls).toEqual(["a", "b", "c"]);
});

test("retries a failure ever more slowly, down to once a minute", async () => {
  const { queue, failures } = queueOf(() => Promise.reject(new Error("no")));
  queue.add("a");
  await vi.advanceTimersByTimeAsync(1000);
  expect(failures).toHaveLength(3);
  await vi.advanceTimersByTimeAsync(600_000);
  const before = failures.length;
  await vi.advanceTimersByTimeAsync(600_000);
  expect(failures.length - before).toBeGreaterThanOrEqual(9);
  expect(failures.length - before).toBeLessThanOrEqual(14);
});

test("looks again at the earliest time asked for, and not at once for a time months away", async () => {
  const { queue, calls } = queueOf(() => 90 * 86_400_000);
  queue.addAfter("a", 1000);
  queue.addAfter("a", 5000);
  await vi.advanceTimersByTimeAsync(1100);
  expect(calls).toEqual(["a"]);
  await vi.advanceTimersByTimeAsync(86_400_000);
  expect(calls).toEqual(["a"]);
});

test("starts nothing once it is stopped", async () => {
  const { queue, calls, stop } = queueOf(() => 100);
  queue.add("a");
  await vi.advanceTimersByTimeAsync(50);
  stop.abort();
  queue.add("b");
  await vi.advanceTimersByTimeAsync(1000);
  expect(calls).toEqual(["a"]);
});
