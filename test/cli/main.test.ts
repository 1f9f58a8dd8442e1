import { expect, it } from "vitest";
import { localProject, TestProject } from "../support/project.ts";

it("exits 2 on bad usage, with nothing on standard output", async () => {
  const project = new TestProject();
  for (const args of [
    ["updat"],
    ["update", "--nope"],
    ["update", "--format", "xml"],
    ["patch", "save", "a"],
    ["update"],
  ]) {
    const { stdout, stderr } = await project.exits(2, ...args);
    expect([stdout, stderr]).toEqual(["", expect.stringMatching(/^error: /)]);
  }
});

it("prints help and its version", async () => {
  expect((await new TestProject().ok("update", "--help")).stdout).toContain("Examples:");
  expect((await new TestProject().ok("--version")).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

it("gives errors as JSON too", async () => {
  expect(await new TestProject("pakages: {}\n").json("render")).toMatchObject({
    error: { code: "invalid-config", place: "kubegraft.yaml:1" },
  });
});

it("does not let upstream's text steer the terminal", async () => {
  const message = await localProject({ a: { "\x1b[2J.yaml": "a: 1\n" } }).refuses(1, "update");
  expect(message).toContain("\\x1b[2J.yaml");
});
