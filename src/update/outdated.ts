import { asUserError, type KubegraftError } from "../base/errors.ts";
import { lockedPackage, versionOf } from "../project/lock.ts";
import { readSeries } from "../project/patch-files.ts";
import { type Project, packageConfig, sourcedPackages } from "../project/project.ts";
import { readVendored } from "../project/vendored.ts";
import { atVersion, listVersions } from "../sources/kinds.ts";
import type { Upstream } from "./move.ts";
import { carryVendored, type PatchReport, reportOf } from "./series.ts";
import { downloadEach, fetchUpstream, sourceContext, validatePackage } from "./upstream.ts";

export interface Outlook {
  readonly name: string;
  readonly current?: string | undefined;
  /** The version that `update` would move to. */
  readonly allowed?: string | undefined;
  readonly newest?: string | undefined;
  /** What each patch would do on the allowed version. */
  readonly patches: readonly PatchReport[];
  /** What each patch would do on the newest version, if that is not the allowed version. */
  readonly patchesOnNewest?: readonly PatchReport[];
  readonly error?: KubegraftError;
}

export function outdated(project: Project, packages: readonly string[] | undefined): Promise<Outlook[]> {
  const names = sourcedPackages(project, packages);
  for (const name of names) validatePackage(project, name);
  return downloadEach(names, "asking for", (name) => lookAhead(project, name));
}

async function lookAhead(project: Project, name: string): Promise<Outlook> {
  const config = packageConfig(project, name);
  const locked = lockedPackage(project.lock, name);
  let outlook: Outlook = { name, current: locked && versionOf(locked), patches: [] };
  try {
    const [vendored, series] = [readVendored(project.root, name), readSeries(project.root, name)];
    const verdictsOn = ({ tree }: Upstream): PatchReport[] => carryVendored(vendored, series, tree).steps.map(reportOf);

    const upstream = await fetchUpstream(project, name, { mode: "newest" });
    const allowed = versionOf(upstream.locked);
    outlook = { ...outlook, allowed, newest: allowed, patches: verdictsOn(upstream) };

    // Of several sources, only the source that gives the package its version is asked for newer versions.
    const leading = config.source[upstream.locked.sources.findIndex(({ version }) => version === allowed)];
    const { newest } = leading ? await listVersions(leading, sourceContext(project, name)) : {};
    if (newest === undefined || newest.replace(/^v/, "") === allowed.replace(/^v/, "")) return outlook;
    outlook = { ...outlook, newest };
    if (series.length === 0) return outlook;
    const source = config.source.map((spec) => (spec === leading ? atVersion(spec, newest) : spec));
    return {
      ...outlook,
      patchesOnNewest: verdictsOn(await fetchUpstream(project, name, { mode: "newest" }, { ...config, source })),
    };
  } catch (error) {
    return { ...outlook, error: asUserError(error) };
  }
}
