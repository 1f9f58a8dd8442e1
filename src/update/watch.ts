import { asUserError } from "../project/errors.ts";
import { CONFIG_FILE, vendorFolder, vendorStateFolder } from "../project/layout.ts";
import { unappliedPatches } from "../project/patch-files.ts";
import { loadProject, packageNames } from "../project/project.ts";
import { readVendored } from "../project/vendored.ts";
import type { Watcher } from "../project/watcher.ts";

/** What a render reads. */
export function renderInputs(root: string): string[] {
  return [CONFIG_FILE, ".sops.yaml", "charts", "patches", "vendor", ...survey(root).valuesFiles];
}

/** Runs a command of the CLI, and tells whether it succeeded. */
export type Kubegraft = (...args: string[]) => Promise<boolean>;

/** Brings `rendered/` up to date with what was saved. A changed text patch goes through `vendor/` first. */
export async function renderSaved(
  root: string,
  watcher: Watcher,
  kubegraft: Kubegraft,
  packages: readonly string[] = [],
): Promise<boolean> {
  const { valuesFiles, repatched } = survey(root);
  watcher.add(valuesFiles);
  const due = repatched.filter((name) => packages.length === 0 || packages.includes(name));
  const folders = due.flatMap((name) => [vendorFolder(name), vendorStateFolder(name)]);
  const patched =
    due.length === 0 || (await watcher.whileWriting(folders, () => kubegraft("update", "--locked", ...due)));
  return (await kubegraft("render", ...packages)) && patched;
}

function survey(root: string): { valuesFiles: string[]; repatched: string[] } {
  try {
    const project = loadProject(root, () => {});
    const values = project.clusters.flatMap(({ releases }) => releases.flatMap((release) => release.values));
    const vendored = packageNames(project).map((name) => readVendored(root, name));
    return {
      valuesFiles: values.filter((layer) => typeof layer === "string"),
      repatched: vendored
        .filter((each) => each.record && unappliedPatches(root, each).length > 0)
        .map(({ name }) => name),
    };
  } catch (error) {
    // The render meets the same fault, and reports it.
    asUserError(error);
    return { valuesFiles: [], repatched: [] };
  }
}
