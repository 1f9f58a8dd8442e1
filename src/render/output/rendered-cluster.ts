import { join } from "node:path";
import { remember } from "../../base/parallel.ts";
import { MOVED_FILE } from "../../gitops/handover.ts";
import { INHERITED } from "../../gitops/job-runs.ts";
import { RETIRED } from "../../gitops/marks.ts";
import type { Cluster } from "../../project/clusters.ts";
import { clusterFolder, WIRING_FOLDERS, type WiringFolder } from "../../project/layout.ts";
import { listFolder } from "../../system/files.ts";
import { RenderedFolder } from "./rendered-folder.ts";
import { type KnownOutlines, RenderedPackage } from "./rendered-package.ts";

const HISTORY = ["\n# kept: ", "\n# first render: ", INHERITED, RETIRED];

/** A cluster as `rendered/` holds it now. */
export class RenderedCluster {
  private readonly byName = new Map<string, RenderedPackage>();
  private undeclared: RenderedPackage[] | undefined;

  constructor(
    private readonly root: string,
    private readonly cluster: string,
    private readonly known?: KnownOutlines,
  ) {}

  package(name: string): RenderedPackage {
    return remember(this.byName, name, () => new RenderedPackage(this.root, this.cluster, name, this.known));
  }

  get packages(): RenderedPackage[] {
    return this.packagesBut([]);
  }

  /** The packages that the cluster's settings do not name: removed or renamed ones, and the app's own charts. */
  undeclaredIn({ releases }: Cluster): RenderedPackage[] {
    this.undeclared ??= this.packagesBut(releases.map(({ name }) => name));
    return this.undeclared;
  }

  /** Whether the folder holds anything that the inputs alone would not produce again. */
  get holdsHistory(): boolean {
    const files = this.folders.flatMap(({ ownFiles }) => ownFiles);
    return files.some(([path, data]) => path.endsWith(`/${MOVED_FILE}`) || HISTORY.some((mark) => data.includes(mark)));
  }

  /** Whether an earlier kubegraft, which wrote no `root/` folder, rendered the cluster. */
  get predatesRoots(): boolean {
    return this.wiringFolder("root").ownFiles.length === 0 && this.wiringFolder("flux").ownFiles.length > 0;
  }

  get folders(): RenderedFolder[] {
    return [...this.packages.map(({ folder }) => folder), ...WIRING_FOLDERS.map((name) => this.wiringFolder(name))];
  }

  wiringFolder(name: WiringFolder): RenderedFolder {
    return new RenderedFolder(this.root, `${clusterFolder(this.cluster)}/${name}`);
  }

  private packagesBut(excluded: readonly string[]): RenderedPackage[] {
    return listFolder(join(this.root, clusterFolder(this.cluster), "packages"))
      .filter(({ name }) => !excluded.includes(name))
      .map(({ name }) => this.package(name))
      .filter(({ exists }) => exists);
  }
}
