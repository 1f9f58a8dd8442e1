import { join } from "node:path";
import { remember } from "../../base/parallel.ts";
import { MOVED_FILE } from "../../gitops/handover.ts";
import { INHERITED } from "../../gitops/job-runs.ts";
import { RETIRED } from "../../gitops/marks.ts";
import { clusterFolder, WIRING_FOLDERS, type WiringFolder } from "../../project/layout.ts";
import { listFolder } from "../../system/files.ts";
import { RenderedFolder } from "./rendered-folder.ts";
import { RenderedPackage } from "./rendered-package.ts";

const HISTORY = ["\n# kept: ", "\n# first render: ", INHERITED, RETIRED];

/** The packages of one cluster under `rendered/`. */
export class RenderedCluster {
  private readonly root: string;
  private readonly cluster: string;
  private readonly known = new Map<string, RenderedPackage>();

  constructor(root: string, cluster: string) {
    this.root = root;
    this.cluster = cluster;
  }

  package(name: string): RenderedPackage {
    return remember(this.known, name, () => new RenderedPackage(this.root, this.cluster, name));
  }

  get packages(): RenderedPackage[] {
    return listFolder(join(this.root, clusterFolder(this.cluster), "packages"))
      .map(({ name }) => this.package(name))
      .filter(({ exists }) => exists);
  }

  /** Whether it holds anything that the inputs alone would not give again. */
  get holdsHistory(): boolean {
    const files = this.folders.flatMap(({ ownFiles }) => ownFiles);
    return files.some(([path, data]) => path.endsWith(`/${MOVED_FILE}`) || HISTORY.some((mark) => data.includes(mark)));
  }

  /** Whether it was rendered by a release that wrote no root. */
  get predatesRoots(): boolean {
    return this.wiringFolder("root").ownFiles.length === 0 && this.wiringFolder("flux").ownFiles.length > 0;
  }

  get folders(): RenderedFolder[] {
    return [...this.packages.map(({ folder }) => folder), ...WIRING_FOLDERS.map((name) => this.wiringFolder(name))];
  }

  wiringFolder(name: WiringFolder): RenderedFolder {
    return new RenderedFolder(this.root, `${clusterFolder(this.cluster)}/${name}`);
  }
}
