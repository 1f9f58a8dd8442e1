import type { Project } from "../project/project.ts";
import { strayPatches } from "../project/stray-patches.ts";
import type { Finding } from "./finding.ts";

export function strayPatch(project: Project): Finding[] {
  return strayPatches(project).map(({ path, package: name, why, hint }) => ({
    rule: "stray-patch",
    severity: "warning",
    package: name,
    message: `is not applied: ${why}`,
    place: path,
    fix: hint ?? "Rename, move or delete it.",
  }));
}
