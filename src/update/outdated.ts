import { asUserError, type KubegraftError } from "../base/errors.ts";
import { limiter } from "../base/parallel.ts";
import { track } from "../base/progress.ts";
import { lockedPackage, versionOf } from "../project/lock.ts";
import { readSeries } from "../project/patch-files.ts";
import { type Project, packageConfig, sourcedPackages } from "../project/project.ts";
import { readVendored } from "../project/vendored.ts";
import { atVersion, listVersions } from "../sources/index.ts";
import type { Upstream } from "./move.ts";
import { carryVendored, type PatchReport, reportOf } from "./series.ts";
import { DOWNLOADS_AT_ONCE } from "./update.ts";
import { fetchUpstream, sourceContext, validatePackage } from "./upstream.ts";

export interface Outlook {
  readonly name: string;
  readonly current?: string | undefined;
  /** What `update` would move to. */
  readonly allowed?: string | undefined;
  readonly newest?: string | undefined;
  /** On the allowed version. */
  readonly patches: readonly PatchReport[];
  /** On the newest version, when that is another. */
  readonly patchesOnNewest?: readonly PatchReport[];
  readonly error?: KubegraftError;
}

export function outdated(project: Project, packages: readonly string[] | undefined): Promise<Outlook[]> {
  const names = sourcedPackages(project, packages);
  for (const name of names) validatePackage(project, name);
  const inTurn = limiter(DOWNLOADS_AT_ONCE);
  return Promise.all(
    names.map((name) =>
      track(
        "asking for",
        name,
        inTurn(() => lookAhead(project, name)),
      ),
    ),
  );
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

    // The source that gives the package its version.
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
