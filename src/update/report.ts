import type { KubegraftError } from "../project/errors.ts";
import type { PatchReport } from "./series.ts";

/** What a command did to one package. */
export interface PackageReport {
  readonly name: string;
  readonly status: "updated" | "unchanged" | "removed" | "failed";
  /** The version before the command, and the one that it moved to or tried. */
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  readonly patches: readonly PatchReport[];
  /** Over all clusters. Absent when the package was not rendered. */
  readonly objects?: number | undefined;
  /** Files written or removed under `rendered/`. */
  readonly renderedChanges: number;
  readonly error?: KubegraftError | undefined;
}
