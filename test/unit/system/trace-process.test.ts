import { expect, it, vi } from "vitest";
import { timed, traceTo } from "../../../src/base/trace.ts";
import { run } from "../../../src/system/process.ts";
import { describeCommand } from "../../../src/system/trace-process.ts";

it.each([
  ["https://me:secret@example.com/r.git?token=secret#secret", "https://example.com/r.git"],
  ["https://secret@example.com/r.git", "https://example.com/r.git"],
  ["https://me:se 'c\"ret@example.com/r", "https://example.com/r"],
  ["https://me:se/c@ret@example.com/r", "https://example.com/r"],
  ["--flag=ssh://me:secret@example.com/r", "--flag=ssh://example.com/r"],
  ["me:secret@example.com:team/r.git", "example.com:team/r.git"],
  ["--age=AGE-SECRET-KEY-1SECRET", "--age=..."],
  ["node:22@sha256:0123", "node:22@sha256:0123"],
  ["HEAD@{1}^{tree}", "HEAD@{1}^{tree}"],
  ["two\nlines", '"two\\nlines"'],
  ["", '""'],
  [`https://me:${"secret".repeat(50)}@example.com/r`, "https://example.com/r"],
  ["x".repeat(201), `${"x".repeat(60)}...`],
])("the argument %j is shown as %j", (argument, shown) => {
  expect(describeCommand(["program", argument])).toBe(`program ${shown}`);
});

it("says how a program or a stage ended, and nothing of its environment, input, output or message", async () => {
  const lines: string[] = [];
  traceTo((line) => lines.push(line.replace(/ \(\d+ ms\)$/, "")));
  const options = { timeoutSeconds: 60, input: "secret", env: { PATH: process.env.PATH, TOKEN: "secret" } };
  await run("sh", ["-c", "cat; exit 3"], options);
  await run("sh", ["-c", "kill $$"], options);
  await expect(timed("stage", "load", () => run("/no/such/program", [], options))).rejects.toThrow();
  await vi.waitFor(() => expect(lines).toHaveLength(4), 60_000);
  expect(lines.sort()).toEqual([
    "run: /no/such/program -> could not start",
    'run: sh -c "cat; exit 3" -> exit 3',
    'run: sh -c "kill $$" -> killed by SIGTERM',
    "stage: load -> failed: missing-program",
  ]);
});
