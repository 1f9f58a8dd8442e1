import { join, posix } from "node:path";
import { isPart, type Part, type Unit, unitsOf } from "../gitops/units.ts";
import { describeObject, type FieldPath, type KubeObject } from "../objects/object.ts";
import { readDocuments } from "../objects/read-yaml.ts";
import type { Cluster } from "../project/clusters.ts";
import { KubegraftError } from "../project/errors.ts";
import { listFolder } from "../project/files.ts";
import { clusterFolder } from "../project/layout.ts";
import { SettingsFile } from "../project/settings-file.ts";
import { parseRecords, type RenderedObject } from "../render/generated.ts";
import { objectsIn } from "../render/manifests.ts";
import type { RenderedFolder } from "../render/rendered-folder.ts";
import { StandingCluster } from "../render/standing.ts";
import { type Finding, failureFinding, type Verdict } from "./finding.ts";

/** An object in `rendered/`. */
export interface Entry extends RenderedObject {
  /** `null` for the Flux Kustomizations and Argo CD Applications. */
  readonly package: string | null;
  /** Its file, in the project. */
  readonly path: string;
  placeOf(field: FieldPath): string;
}

/** One cluster as it stands on disk, whatever its inputs would give. A file that cannot be read costs only itself. */
export class ClusterTree {
  readonly cluster: Cluster;
  readonly units: Unit[] = [];
  readonly flux: readonly Entry[];
  readonly argo: readonly Entry[];
  readonly unreadable: Finding[] = [];
  private readonly byObject = new Map<KubeObject, Entry>();

  constructor(root: string, cluster: Cluster) {
    this.cluster = cluster;
    const standing = new StandingCluster(root, cluster.name);
    const packages = `${clusterFolder(cluster.name)}/packages`;
    for (const { name } of this.reading(null, packages, () => listFolder(join(root, packages)))) {
      const placed = this.readFolder(name, standing.package(name).folder, isPart).map(({ object, path }) => ({
        object,
        part: posix.basename(posix.dirname(path)) as Part,
      }));
      this.units.push(...unitsOf(name, placed));
    }
    this.flux = this.readFolder(null, standing.engineFolder("flux"), (folder) => folder === ".");
    this.argo = this.readFolder(null, standing.engineFolder("argo"), (folder) => folder === ".");
  }

  /** The packages' objects, then those of Flux and Argo CD. */
  get entries(): Entry[] {
    return [...this.byObject.values()];
  }

  /** A finding about one of this tree's objects. The message follows the object's name. */
  finding(object: KubeObject, { rule, severity, message, fix }: Verdict, field: FieldPath = ["kind"]): Finding {
    const entry = this.byObject.get(object) as Entry;
    return {
      rule,
      severity,
      package: entry.package,
      message: `${describeObject(object)}: ${message}`,
      place: entry.placeOf(field),
      fix,
      cluster: this.cluster.name,
      object: describeObject(object).replace(" ", "/"),
    };
  }

  private readFolder(name: string | null, folder: RenderedFolder, isSynced: (subfolder: string) => boolean): Entry[] {
    return this.reading(name, folder.path, () => folder.syncedFiles(isSynced)).flatMap((file) => {
      const path = `${folder.path}/${file}`;
      return this.reading(name, path, () => this.readFile(name, path, folder.files.get(file)?.toString() ?? ""));
    });
  }

  private readFile(name: string | null, path: string, text: string): Entry[] {
    const placeOf = locator(path, text);
    const entries = readDocuments(text, path)
      .flatMap(({ value, duplicateKey }) => {
        if (duplicateKey === undefined) return objectsIn(value, path, []);
        throw new KubegraftError("invalid-yaml", `repeats the key "${duplicateKey}", which kustomize refuses`);
      })
      .map((object) => ({ object, generated: parseRecords(text), package: name, path, placeOf }));
    for (const entry of entries) this.byObject.set(entry.object, entry);
    return entries;
  }

  private reading<T>(name: string | null, place: string, read: () => T[]): T[] {
    try {
      return read();
    } catch (error) {
      const fix = "Restore the file from git, or run `kubegraft render`.";
      const finding = failureFinding(error, { rule: "schema", package: name, place, fix, cluster: this.cluster.name });
      this.unreadable.push({ ...finding, fix });
      return [];
    }
  }
}

/** Parsing with positions is ten times slower, so it waits for a finding. */
function locator(path: string, text: string): Entry["placeOf"] {
  let file: SettingsFile | undefined;
  return (field) => {
    try {
      file ??= new SettingsFile(path, text);
      return file.placeOf(field);
    } catch (error) {
      if (error instanceof KubegraftError) return path;
      throw error;
    }
  };
}
