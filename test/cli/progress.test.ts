import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { ProgressLine } from "../../src/cli/progress.ts";
import { tempFolder } from "../support/folders.ts";
import { chart, dataTemplate } from "../support/manifests.ts";
import { localProject } from "../support/project.ts";
import { tool } from "../support/readers.ts";

describe("the progress line", () => {
  beforeEach(() => void vi.useFakeTimers().stubEnv("TERM", "xterm"));
  afterEach(() => void vi.useRealTimers().unstubAllEnvs());

  function working(isTTY: boolean, columns = 80) {
    const written: string[] = [];
    const line = new ProgressLine({ isTTY, columns, write: (text) => written.push(text) });
    const tasks = ["a", "b", "c", "d"].map((subject) => ({ activity: "rendering", subject }));
    for (const task of tasks) line.started(task);
    return { written, line, end: (count: number) => tasks.splice(0, count).map((task) => line.ended(task)) };
  }

  it("is redrawn on a terminal within its width, makes room for notices, and leaves nothing", () => {
    const { written, line, end } = working(true, 27);
    vi.advanceTimersToNextTimer();
    line.erase();
    end(3);
    vi.advanceTimersToNextTimer();
    end(1);
    expect(written.map((text) => text.replace("\r\x1b[K", "|"))).toEqual([
      "|rendering a, b and 2 more ",
      "|",
      "|rendering d (3 of 4 done)",
      "|",
    ]);
    expect(vi.getTimerCount()).toBe(0);
  });

  it("is a plain line every five seconds elsewhere, and on a dumb terminal", () => {
    for (const isTTY of [false, true]) {
      if (isTTY) vi.stubEnv("TERM", "dumb");
      const { written, end } = working(isTTY);
      end(2);
      vi.advanceTimersByTime(5000);
      end(2);
      expect(written).toEqual(["progress: rendering c, d (2 of 4 done)\n"]);
    }
  });

  it.each([true, false])("shows nothing of quick work (terminal: %s)", (isTTY) => {
    const { written, end } = working(isTTY);
    vi.advanceTimersByTime(100);
    end(4);
    vi.runAllTimers();
    expect(written).toEqual([]);
  });
});

it("names the package that a render waits for, on standard error alone", async () => {
  const project = localProject({ slow: chart({ "c.yaml": dataTemplate("ConfigMap", "c", { a: "b" }) }) });
  const script = `#!/bin/sh\nuntil [ "$1" = version ] || [ -f '${project.path("go")}' ]; do sleep 0.1; done\nexec '${await tool("helm")}' "$@"\n`;
  project.env.KUBEGRAFT_HELM = join(tempFolder(), "helm");
  writeFileSync(project.env.KUBEGRAFT_HELM, script, { mode: 0o755 });
  const child = await project.start(["update", "--format", "json"]);
  const printed = { stdout: "", stderr: "" };
  child.stdout.on("data", (chunk) => (printed.stdout += chunk));
  child.stderr.on("data", (chunk) => {
    printed.stderr += chunk;
    if (printed.stderr.includes("progress: rendering slow\n")) project.write({ go: "" });
  });
  expect(await once(child, "close")).toEqual([0, null]);
  expect(JSON.parse(printed.stdout).packages).toMatchObject([{ name: "slow", objects: 2 }]);
});
