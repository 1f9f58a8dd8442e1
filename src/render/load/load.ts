import { basename, dirname, join, resolve } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { abbreviate, closeTo, decodeText } from "../../base/text.ts";
import { changedPaths, safePath, sha256, subtree } from "../../base/tree.ts";
import { builtinApiVersions } from "../../objects/builtin.ts";
import { apiVersionsOf, customKinds } from "../../objects/crds.ts";
import { decodeYaml } from "../../objects/decode-yaml.ts";
import { isFields, type KubeObject, valueAt } from "../../objects/object.ts";
import { readDocuments } from "../../objects/read-yaml.ts";
import { writeYaml } from "../../objects/write-yaml.ts";
import { KUSTOMIZATION_FILES } from "../../prepare/object-steps.ts";
import type { Release } from "../../project/clusters.ts";
import { CONFIG_FILE } from "../../project/layout.ts";
import type { Project } from "../../project/project.ts";
import { cacheGet, cacheKey, cachePut, fingerprint } from "../../system/cache.ts";
import { listFolder, readTree, readTreeFile } from "../../system/files.ts";
import { findTool, type Tool } from "../../system/tools/find.ts";
import { digestOf } from "../first-render.ts";
import { type Output, type Parsed, readManifests } from "./manifests.ts";
import { helmTemplate, type Input, kustomizeBuild } from "./programs.ts";
import { probeChart } from "./steady.ts";
import { assertSchemasAreLocal, surveyChart } from "./survey.ts";
import { withInstalled, withInstallOnly } from "./upgrade.ts";

/** What rendered a package. */
export interface Program extends Tool {
  readonly name: "helm" | "kustomize";
}

/** A package's objects, before anything of ours is done to them. */
export interface Loaded extends Output {
  /** The same objects with fixed stand-ins where the chart generated something. Absent when it generated nothing. */
  readonly probe?: KubeObject[];
  readonly testedApis?: readonly string[];
  readonly program?: Program;
  readonly chartVersion?: string;
  /** Of what the chart gives at an install. Absent when the chart cannot tell an install from an upgrade. */
  readonly chartDigest?: string;
}

/**
 * Renders a tree by helm, by kustomize or as plain manifests. `extraApis` are those of the package's dependencies. Given
 * what the chart `installed`, it renders the upgrade.
 */
export async function loadPackage(
  project: Project,
  release: Release,
  whole: Input,
  extraApis: readonly string[],
  installed?: Loaded,
): Promise<Loaded> {
  const path = safePath(release.renderPath, "renderPath");
  const input = {
    tree: subtree(whole.tree, path),
    folder: path ? `${whole.folder}/${path}` : whole.folder,
    onDisk: whole.onDisk && join(whole.onDisk, path),
  };
  const files = [whole.folder, path, fingerprint(whole.tree)];

  if (input.tree.has("Chart.yaml")) {
    const helm = await findTool("helm", project.notify);
    const values = release.values.map((layer) =>
      typeof layer === "string" ? readValuesFile(project, release, layer) : Buffer.from(writeYaml(layer)),
    );
    const apis = [...new Set([...builtinApiVersions(release.kubernetes), ...extraApis, ...release.apiVersions])];
    const { releaseName, namespace, kubernetes, skipSchemaValidation } = release;
    const inputs = [files, helm, values.map(sha256), apis, releaseName, namespace, kubernetes, skipSchemaValidation];
    return cached([inputs, installed?.chartDigest], async () => {
      const loaded = await loadChart(helm, input, release, values, apis, installed);
      // After an edit meanwhile, what helm read in place is not the tree that the key names.
      const edited = whole.onDisk !== undefined && changedPaths(whole.tree, readTree(whole.onDisk)).length > 0;
      return edited ? loadChart(helm, { ...input, onDisk: undefined }, release, values, apis, installed) : loaded;
    });
  }
  if (release.values.length > 0) {
    throw new UsageError("unused-values", `${input.folder} is not a Helm chart, so its values would do nothing`, {
      place: project.configFile.placeOf(["packages", release.name, "values"]),
      hint: "Change its objects with a patch, or check the source's `path`.",
    });
  }
  if (KUSTOMIZATION_FILES.some((name) => input.tree.has(name))) {
    const kustomize = await findTool("kustomize", project.notify);
    return cached([files, kustomize], async () => ({
      ...(await kustomizeBuild(kustomize, whole, path)),
      program: { name: "kustomize", ...kustomize },
    }));
  }
  return cached(files, async () => readManifests(input.tree, input.folder));
}

function readValuesFile({ root, config, configFile }: Project, release: Release, path: string): Buffer {
  const file = readTreeFile(resolve(root, path));
  if (!file) {
    const { cluster, name } = release;
    const isOverride = config.clusters?.[cluster]?.packages?.[name]?.valuesFiles?.includes(path);
    const siblings = listFolder(dirname(resolve(root, path))).map((entry) => entry.name);
    const problem = siblings.includes(basename(path)) ? "is not a file" : "does not exist";
    const likely = closeTo(
      basename(path),
      siblings.filter((each) => each !== basename(path)),
    );
    throw new UsageError("missing-values", `the values file ${path} ${problem}`, {
      place: configFile.placeOf([...(isOverride ? ["clusters", cluster] : []), "packages", name, "valuesFiles"]),
      hint: likely ? `Did you mean "${likely}"?` : `Name a file, relative to ${CONFIG_FILE}.`,
    });
  }
  const text = decodeYaml(file.data, (line) => `${path}:${line}`);
  const stray = readDocuments(text, path).find(({ value }) => !isFields(value));
  if (stray)
    throw new UsageError("invalid-values", "a values file must hold a map", { place: `${path}:${stray.line}` });
  return Buffer.from(text);
}

/** Generated values are never cached: they may be secret, and two projects must not share them. */
export async function cached(inputs: unknown, load: () => Promise<Loaded>): Promise<Loaded> {
  const key = cacheKey("load", inputs);
  const hit = cacheGet<Loaded>(key);
  if (hit) return hit;
  const loaded = await load();
  if (loaded.probe === undefined) cachePut(key, loaded);
  return loaded;
}

async function loadChart(
  helm: Tool,
  input: Input,
  release: Release,
  values: readonly Buffer[],
  given: readonly string[],
  installed: Loaded | undefined,
): Promise<Loaded> {
  if (!release.skipSchemaValidation) assertSchemasAreLocal(input.tree, input.folder);
  const survey = await surveyChart(input.tree, values);
  const isRewritten = survey.pinned !== undefined || installed !== undefined;
  const chart = isRewritten ? { tree: survey.unpacked, folder: input.folder } : input;
  const parsed: Parsed = new Map();
  const template = (variant: Input, apis: readonly string[], live = installed?.objects): Promise<Output> => {
    if (live === undefined) return helmTemplate(helm, variant, release, values, apis, parsed, "install");
    const tree = withInstalled(variant.tree, live, release.namespace);
    return helmTemplate(helm, { tree, folder: variant.folder }, release, values, apis, parsed, "upgrade");
  };
  const ownApis = (output: Output): string[] => apiVersionsOf(customKinds(output.objects));

  // A chart's own CRDs are known only from its output.
  let apis = given;
  let output = await template(chart, apis);
  const own = ownApis(output);
  if (own.some((api) => !given.includes(api) && survey.maySee(api))) {
    const again = await template(chart, [...given, ...own]);
    // Some charts leave out a CRD that they see, and would then have it in neither render nor cluster.
    const stillThere = new Set(ownApis(again));
    if (own.every((api) => stillThere.has(api))) [output, apis] = [again, [...given, ...own]];
  }

  if (survey.usesLookup.length > 0 && installed === undefined) {
    const message = `\`lookup\` finds nothing without a cluster, so these render as on a first install: ${abbreviate(survey.usesLookup, 3)}`;
    output.notices.push({ level: "warning", message });
  }
  const render = async (variant: Input): Promise<KubeObject[]> =>
    (await template(variant, apis, installed?.probe)).objects;
  const settings = [release.releaseName, release.namespace, ...values.map(sha256)].join();
  const probe = await probeChart(survey, chart, output, render, settings);
  const rendered = { ...output, ...(probe && { probe }) };
  const [description] = readDocuments(decodeText(input.tree.get("Chart.yaml")?.data ?? Buffer.alloc(0)), input.folder);
  const chartVersion = String(valueAt(description?.value, "version"));
  // A library's helpers test it in most charts that use them, and only to refuse an upgrade.
  const testing = survey.testsUpgrade.filter((path) => !basename(path).startsWith("_"));
  if (testing.length > 0 && installed === undefined) {
    const message = `what depends on \`.Release.IsUpgrade\` arrives with the package's next change, as under Helm: ${abbreviate(testing, 3)}`;
    output.notices.push({ level: "notice", message });
  }
  return {
    ...(installed ? withInstallOnly(rendered, installed, survey.usesLookup.length > 0) : rendered),
    ...(survey.testsUpgrade.length > 0 && {
      chartDigest: installed?.chartDigest ?? digestOf({ ...rendered, chartVersion }),
    }),
    chartVersion,
    testedApis: survey.testedApis.filter((api) => !apis.includes(api)),
    program: { name: "helm", ...helm },
  };
}
