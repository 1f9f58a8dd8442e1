import { posix } from "node:path";
import { KubegraftError } from "../../base/errors.ts";
import { remember } from "../../base/parallel.ts";
import { sha256 } from "../../base/tree.ts";
import { outlineOf } from "../../gitops/outline.ts";
import { isPart, type Part, type Stage, stageOf } from "../../gitops/units.ts";
import { type CustomKind, customKinds } from "../../objects/crds.ts";
import { objectsIn } from "../../objects/documents.ts";
import type { KubeObject } from "../../objects/object.ts";
import { readDocuments } from "../../objects/read-yaml.ts";
import { renderedFolder } from "../../project/layout.ts";
import { cacheGet, cacheKey, cachePut } from "../../system/cache.ts";
import { type FirstRender, parseFirstRender } from "../first-render.ts";
import { parseRecords, type TrackedObject } from "../generated/fields.ts";
import { KUSTOMIZATION_FILE, RenderedFolder } from "./rendered-folder.ts";

export interface RenderedObject extends TrackedObject {
  readonly part: Part;
  /** In the project. */
  readonly path: string;
}

/** The file of one object in a package's folder. */
export interface ObjectFile {
  readonly part: Part;
  readonly name: string;
  readonly data: Buffer;
  /** Only its outline. */
  readonly object: KubeObject;
}

/** By path in a package's folder. */
type Outlines = Map<string, KubeObject[]>;

export function pathOf({ part, name }: ObjectFile): string {
  return `${part}/${name}`;
}

/** Changes whenever one of the files does, or the version of their chart. */
export function revisionOf(files: readonly ObjectFile[], chartVersion = ""): string {
  const digests = files.map(({ data }) => sha256(data)).sort();
  return sha256(chartVersion + digests.join()).slice(-12);
}

/** A render must be able to repair a file that a git merge left with conflict markers. */
export function unlessDamaged<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (error instanceof KubegraftError) return [];
    throw error;
  }
}

function holdsGenerated(data: Buffer | undefined): boolean {
  return data?.includes("\n# kept: ") ?? false;
}

/** Spares the parsing of a folder with this fingerprint. Objects with generated values stay out of the cache. */
export function saveOutlines(fingerprint: string, files: readonly ObjectFile[]): void {
  const outlines: Outlines = new Map();
  for (const file of files)
    if (!holdsGenerated(file.data)) remember(outlines, pathOf(file), () => []).push(file.object);
  cachePut(cacheKey("outlines", fingerprint), outlines);
}

/** A package as the last render left it. Files are parsed only when asked for. */
export class RenderedPackage {
  readonly name: string;
  readonly folder: RenderedFolder;
  private readonly parsed = new Map<string, RenderedObject[]>();
  private outlined: { readonly byPath: Outlines; saved: boolean } | undefined;
  private staged: Map<string, Stage> | undefined;
  private synced: string[] | undefined;

  constructor(root: string, cluster: string, name: string) {
    this.name = name;
    this.folder = new RenderedFolder(root, renderedFolder(cluster, name));
  }

  get exists(): boolean {
    return this.folder.ownFiles.length > 0;
  }

  get objects(): RenderedObject[] {
    return this.paths.flatMap((path) => this.read(path));
  }

  get outlines(): ObjectFile[] {
    const files = this.objectFiles(this.paths);
    if (!this.known.saved) saveOutlines(this.folder.fingerprint, files);
    this.known.saved = true;
    return files;
  }

  /** The outlines of the objects that an engine could delete. CRDs and Namespaces are not among them. */
  get prunable(): ObjectFile[] {
    const paths = this.paths.filter((path) => !path.startsWith("crds/"));
    return paths.flatMap((path) => unlessDamaged(() => this.objectFiles([path])));
  }

  get firstRender(): FirstRender {
    return parseFirstRender(this.folder.files.get(KUSTOMIZATION_FILE)?.toString() ?? "");
  }

  outlinesNamed(file: string): KubeObject[] {
    const paths = this.paths.filter((path) => posix.basename(path) === file);
    return unlessDamaged(() => this.objectFiles(paths)).map(({ object }) => object);
  }

  get kinds(): CustomKind[] {
    const crds = this.objectFiles(this.paths.filter((path) => path.startsWith("crds/")));
    return customKinds(crds.map(({ object }) => object));
  }

  /** The objects that hold generated values. */
  get generated(): RenderedObject[] {
    return this.paths.filter((path) => holdsGenerated(this.folder.files.get(path))).flatMap((path) => this.read(path));
  }

  /** The objects in the files of these names. */
  named(files: ReadonlySet<string>): RenderedObject[] {
    return this.paths.filter((path) => files.has(posix.basename(path))).flatMap((path) => this.read(path));
  }

  /** The stage of each object, by its file's name. */
  get stages(): Map<string, Stage> {
    this.staged ??= new Map(this.paths.map((path) => [posix.basename(path), stageOf(posix.dirname(path) as Part)]));
    return this.staged;
  }

  objectFiles(paths: readonly string[]): ObjectFile[] {
    return paths.flatMap((path) => {
      const [part, name] = path.split("/") as [Part, string];
      const data = this.folder.files.get(path) ?? Buffer.alloc(0);
      const objects = remember(this.known.byPath, path, () =>
        structuredClone(this.parse(path).map(({ object }) => outlineOf(object))),
      );
      return objects.map((object) => ({ part, name, data, object }));
    });
  }

  private get known(): NonNullable<RenderedPackage["outlined"]> {
    if (this.outlined === undefined) {
      const cached = cacheGet<Outlines>(cacheKey("outlines", this.folder.fingerprint));
      this.outlined = { byPath: cached ?? new Map(), saved: cached !== undefined };
    }
    return this.outlined;
  }

  private get paths(): string[] {
    this.synced ??= this.folder.syncedFiles(isPart);
    return this.synced;
  }

  private read(file: string): RenderedObject[] {
    return remember(this.parsed, file, () => this.parse(file));
  }

  private parse(file: string): RenderedObject[] {
    const path = `${this.folder.path}/${file}`;
    const text = this.folder.files.get(file)?.toString() ?? "";
    return readDocuments(text, path)
      .flatMap(({ value }) => objectsIn(value, path, []))
      .map((object) => ({ object, generated: parseRecords(text), part: posix.dirname(file) as Part, path }));
  }
}
