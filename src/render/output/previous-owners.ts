import { KubegraftError } from "../../base/errors.ts";
import { remember } from "../../base/parallel.ts";
import { argoOverlay } from "../../gitops/argo/package.ts";
import { fluxOverlay } from "../../gitops/flux/wiring.ts";
import { MOVED_FILE, type Owner, strandedOwner } from "../../gitops/handover.ts";
import { isRetired, RETIRED } from "../../gitops/marks.ts";
import { type Engine, engineOf, shareOf } from "../../gitops/owners.ts";
import { objectsIn } from "../../objects/documents.ts";
import { describeObject, type KubeObject } from "../../objects/object.ts";
import { readDocuments } from "../../objects/read-yaml.ts";
import type { Project } from "../../project/project.ts";
import { isMissingFromHead } from "../../system/git.ts";
import type { RenderedCluster } from "./rendered-cluster.ts";
import type { RenderedFolder } from "./rendered-folder.ts";
import { type ObjectFile, unlessDamaged } from "./rendered-package.ts";

const THEIR_SIDE = /^<{7} .*\n|^(\|{7} |={7}$)[\s\S]*?^>{7} .*\n/gm;

/** The Kustomizations and Applications of the previous render. `finished` leaves out the remains of hand-overs. */
export function previousOwners(previous: RenderedCluster, finished: boolean): Record<Engine, Owner[]> {
  const overlays = previous.wiringFolder("overlays");
  const files = new Map<string, ObjectFile[]>();
  const ownersIn = (engine: Engine, overlayOf: (name: string) => string): Owner[] =>
    unitsIn(previous.wiringFolder(engine))
      .filter((unit) => !(finished && isRetired(unit)))
      .map((unit) => {
        const share = shareOf(unit);
        const all = share ? remember(files, share.package, () => previous.package(share.package).prunable) : [];
        return {
          unit,
          package: share?.package,
          objects: all.filter(({ part, object }) => share?.holds(part, object)).map(({ object }) => object),
          moved: finished ? [] : read(overlays, `${overlayOf(unit.metadata.name)}/${MOVED_FILE}`),
        };
      });
  return { flux: ownersIn("flux", fluxOverlay), argo: ownersIn("argo", argoOverlay) };
}

/** Refuses a new namespace for an engine, which would delete the old units. Uncommitted units are in no cluster. */
export async function assertNamespacesStay({ root, config }: Project, before: Record<Engine, Owner[]>): Promise<void> {
  for (const engine of ["flux", "argo"] as const) {
    const namespace = config[engine]?.namespace;
    const unit = namespace === undefined ? undefined : strandedOwner(before[engine], namespace)?.unit;
    if (!unit || (await isMissingFromHead(root, `namespace: ${unit.metadata.namespace}`, `rendered/*/${engine}/*`)))
      continue;
    const setting = `\`${engine}.namespace\``;
    throw new KubegraftError(
      "would-prune",
      `changing ${setting} would delete ${describeObject(unit)}, and its objects with it`,
      {
        hint: `Put ${setting} back, render with \`sync: { prune: false }\` at the top, and let that commit sync. Then change it.`,
      },
    );
  }
}

/** A retired unit is recorded nowhere else, so its file must be readable. Any other damaged file is written anew. */
function unitsIn(folder: RenderedFolder): KubeObject[] {
  return folder
    .syncedFiles((subfolder) => subfolder === ".")
    .flatMap((file) =>
      folder.files.get(file)?.includes(RETIRED) ? read(folder, file) : unlessDamaged(() => read(folder, file)),
    )
    .filter(engineOf);
}

function read(folder: RenderedFolder, file: string): KubeObject[] {
  const path = `${folder.path}/${file}`;
  const text = folder.files.get(file)?.toString() ?? "";
  // After a git conflict in a unit, our side has the name and path that we need. Stand-ins would need both sides.
  const documents = readDocuments(file.endsWith(MOVED_FILE) ? text : text.replace(THEIR_SIDE, ""), path);
  return documents.flatMap(({ value }) => objectsIn(value, path, []));
}
