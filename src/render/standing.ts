import { join, posix } from "node:path";
import { isPart, type Part, type Stage, stageOf, type Unit, unitsOf } from "../gitops/units.ts";
import { type CustomKind, customKinds } from "../objects/crds.ts";
import { readDocuments } from "../objects/read-yaml.ts";
import { listFolder } from "../project/files.ts";
import { clusterFolder, renderedFolder } from "../project/layout.ts";
import { remember } from "../project/parallel.ts";
import { parseRecords, type RenderedObject } from "./generated.ts";
import { objectsIn } from "./manifests.ts";
import { RenderedFolder } from "./rendered-folder.ts";

export interface StandingObject extends RenderedObject {
  readonly part: Part;
  /** In the project. */
  readonly path: string;
}

/** A package as the last render left it. Files are parsed only when asked for. */
export class StandingPackage {
  readonly name: string;
  readonly folder: RenderedFolder;
  private readonly parsed = new Map<string, StandingObject[]>();
  private synced: string[] | undefined;

  constructor(root: string, cluster: string, name: string) {
    this.name = name;
    this.folder = new RenderedFolder(root, renderedFolder(cluster, name));
  }

  get exists(): boolean {
    return this.folder.ownFiles.length > 0;
  }

  get objects(): StandingObject[] {
    return this.paths.flatMap((path) => this.read(path));
  }

  get units(): Unit[] {
    return unitsOf(this.name, this.objects);
  }

  get kinds(): CustomKind[] {
    const crds = this.paths.filter((path) => path.startsWith("crds/")).flatMap((path) => this.read(path));
    return customKinds(crds.map(({ object }) => object));
  }

  /** The objects that hold generated values. */
  get generated(): StandingObject[] {
    return this.paths
      .filter((path) => this.folder.files.get(path)?.includes("\n# kept: "))
      .flatMap((path) => this.read(path));
  }

  /** The objects in the files of these names. */
  named(files: ReadonlySet<string>): StandingObject[] {
    return this.paths.filter((path) => files.has(posix.basename(path))).flatMap((path) => this.read(path));
  }

  /** The stage of each object, by its file's name. */
  get stages(): Map<string, Stage> {
    return new Map(this.paths.map((path) => [posix.basename(path), stageOf(posix.dirname(path) as Part)]));
  }

  private get paths(): string[] {
    this.synced ??= this.folder.syncedFiles(isPart);
    return this.synced;
  }

  private read(file: string): StandingObject[] {
    return remember(this.parsed, file, () => {
      const path = `${this.folder.path}/${file}`;
      const text = this.folder.files.get(file)?.toString() ?? "";
      return readDocuments(text, path)
        .flatMap(({ value }) => objectsIn(value, path, []))
        .map((object) => ({ object, generated: parseRecords(text), part: posix.dirname(file) as Part, path }));
    });
  }
}

/** The packages of one cluster under `rendered/`. */
export class StandingCluster {
  private readonly root: string;
  private readonly cluster: string;
  private readonly known = new Map<string, StandingPackage>();

  constructor(root: string, cluster: string) {
    this.root = root;
    this.cluster = cluster;
  }

  package(name: string): StandingPackage {
    return remember(this.known, name, () => new StandingPackage(this.root, this.cluster, name));
  }

  get packages(): StandingPackage[] {
    return listFolder(join(this.root, clusterFolder(this.cluster), "packages"))
      .map(({ name }) => this.package(name))
      .filter(({ exists }) => exists);
  }

  engineFolder(engine: "flux" | "argo"): RenderedFolder {
    return new RenderedFolder(this.root, `${clusterFolder(this.cluster)}/${engine}`);
  }
}
