import { vi } from "vitest";
import { describeNotice } from "../../../src/base/notice.ts";
import { changeProject, type WritableProject } from "../../../src/project/project.ts";
import { savePatch } from "../../../src/update/author.ts";
import { update } from "../../../src/update/update.ts";
import type { TestProject } from "../../support/project.ts";

export const NO_RENDER = { render: false };

/** Runs the commands' own functions on a project, which is much quicker than the CLI. */
export function inProcess(project: TestProject) {
  vi.stubEnv("KUBEGRAFT_CACHE", project.env.KUBEGRAFT_CACHE);
  const said: string[] = [];
  const run = <T>(work: (opened: WritableProject) => Promise<T> | T) =>
    changeProject(
      project.root,
      (notice) => said.push(describeNotice(notice)),
      async (opened) => work(opened),
    );
  return {
    run,
    /** Returns the report of the first package, with the notices of this update. */
    async update(flags: object = {}) {
      said.length = 0;
      const [report] = await run((opened) => update(opened, { ...NO_RENDER, ...flags }));
      return { ...report, said: said.join("\n") };
    },
    save(name: string, files: Record<string, string>) {
      project.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [`vendor/web/${path}`, text])));
      return run((opened) => savePatch(opened, "web", name, NO_RENDER));
    },
  };
}
