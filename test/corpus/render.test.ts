import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { builtinApiVersions } from "../../src/objects/builtin.ts";
import { TestProject } from "../support/project.ts";
import { exec, kustomizeBuild, objectsWithHelm, tool } from "../support/readers.ts";
import { describeShared, shared } from "../support/shared.ts";

const FLUX = "kustomize.toolkit.fluxcd.io";
const ADDED = [
  `${FLUX}/prune`,
  `${FLUX}/force`,
  `${FLUX}/substitute`,
  `${FLUX}/ssa`,
  "argocd.argoproj.io/sync-options",
  "argocd.argoproj.io/compare-options",
  "argocd.argoproj.io/sync-wave",
  "kubegraft.dev/runs-at",
  "kubegraft.dev/revision",
  "argocd.argoproj.io/ignore-healthcheck",
];
/** These share objects with other charts, so they get a cluster of their own. */
const APART = ["frr-k8s", "kamaji-crds", "node-feature-discovery"];

const sameObject = (a, b) => a.kind === b.kind && a.apiVersion === b.apiVersion && a.metadata.name === b.metadata.name;
const inOrder = (objects) => {
  const key = ({ apiVersion, kind, metadata }) => [apiVersion, kind, metadata.namespace, metadata.name].join();
  return objects.toSorted((a, b) => (key(a) < key(b) ? -1 : 1));
};

/** Takes out what docs/rendering.md says that kubegraft may change. */
function apartFromDocumentedChanges(given) {
  const object = structuredClone(given);
  const annotations = Object.entries(object.metadata.annotations ?? {}).filter(
    ([key]) => !ADDED.includes(key) && !key.startsWith("helm.sh/hook"),
  );
  object.metadata.annotations = Object.fromEntries(annotations);
  delete object.metadata.namespace;
  if (object.kind === "Job") {
    delete object.spec.ttlSecondsAfterFinished;
    const { "kubegraft.dev/revision": _, ...others } = object.spec.template.metadata?.annotations ?? {};
    object.spec.template.metadata = { ...object.spec.template.metadata, annotations: others };
  }
  if (object.kind === "Service")
    for (const port of object.spec.ports ?? []) if (port.nodePort === null) delete port.nodePort;
  if (object.aggregationRule) delete object.rules;
  if (object.spec?.preserveUnknownFields === false) delete object.spec.preserveUnknownFields;
  const isInjected = annotations.some(([key]) => key.startsWith("cert-manager.io/inject-"));
  for (const config of [object.spec?.conversion?.webhook, ...(object.webhooks ?? [])].map((each) => each?.clientConfig))
    if (config && (isInjected || [null, "", "Cg=="].includes(config.caBundle))) delete config.caBundle;
  return object;
}

/** `a`, with a wildcard wherever a second run of helm gave something else. */
function apartFromRandom(a, b) {
  if (typeof a !== "object" || a === null) return a === b ? a : expect.any(String);
  if (Array.isArray(a)) return a.map((item, index) => apartFromRandom(item, b[index]));
  return Object.fromEntries(Object.entries(a).map(([key, value]) => [key, apartFromRandom(value, b[key])]));
}

/** A first render is an install. */
const isSynced = (object) => /(pre|post)-install/.test(object.metadata.annotations?.["helm.sh/hook"] ?? "pre-install");

describeShared("the corpus", () => {
  const charts = readdirSync(shared("corpus/charts"));
  const manifests = readdirSync(shared("corpus/manifests")).map((file) => file.replace(".yaml", ""));
  const valuesOf = (name: string) =>
    existsSync(shared("corpus/values", `${name}.yaml`)) ? [shared("corpus/values", `${name}.yaml`)] : [];
  const clusterOf = (name: string) => (manifests.includes(name) ? name : APART.includes(name) ? "apart" : "main");
  const project = new TestProject();

  beforeAll(async () => {
    const clusters = {};
    for (const name of [...charts, ...manifests])
      clusters[clusterOf(name)] = { packages: [...(clusters[clusterOf(name)]?.packages ?? []), name] };
    for (const name of manifests)
      project.write({
        [`upstream/${name}/all.yaml`]: readFileSync(shared("corpus/manifests", `${name}.yaml`), "utf8"),
      });
    const packages = [
      ...charts.map((name) => [
        name,
        { source: { local: shared("corpus/charts", name) }, secrets: "plain", valuesFiles: valuesOf(name)[0] },
      ]),
      ...manifests.map((name) => [name, { source: { local: `upstream/${name}` } }]),
    ];
    project.configure({ kubernetes: "1.34", packages: Object.fromEntries(packages), clusters });
    await project.ok("update");
  });

  async function expectFaithful(name: string, upstream, again = upstream) {
    const folder = `${clusterOf(name)}/packages/${name}`;
    const files = Object.entries(project.files(`rendered/${folder}`)).filter(
      ([path]) => !path.endsWith("/kustomization.yaml") && path !== "kustomization.yaml",
    );
    const ours = await objectsWithHelm(files.map(([, text]) => text).join("---\n"));

    const matched = new Set();
    for (const [index, object] of upstream.entries()) {
      if (!isSynced(object)) continue;
      const found = ours.find(
        (each) =>
          sameObject(each, object) && [undefined, object.metadata.namespace || name].includes(each.metadata.namespace),
      );
      expect(found, `${object.kind} ${object.metadata.name}`).toBeDefined();
      expect(apartFromDocumentedChanges(found)).toEqual(
        apartFromRandom(apartFromDocumentedChanges(object), apartFromDocumentedChanges(again[index])),
      );
      matched.add(found);
    }
    expect(matched.size).toBeGreaterThan(0);
    expect(ours.filter((object) => !matched.has(object) && object.kind !== "Namespace")).toEqual([]);

    // The package's kustomization takes in each of its units' folders.
    const built = await objectsWithHelm(await kustomizeBuild(project.path(`rendered/${folder}`)));
    expect(inOrder(built)).toEqual(inOrder(ours));
  }

  it("has 48 charts and 12 manifests", () => {
    expect([charts.length, manifests.length]).toEqual([48, 12]);
  });

  it.each(charts)("renders the chart %s as helm does, and kustomize reads the same", async (name) => {
    const helm = await tool("helm");
    const template = (apis: string[]) =>
      exec(helm, [
        ...[
          "template",
          name,
          shared("corpus/charts", name),
          "--namespace",
          name,
          "--include-crds",
          "--kube-version",
          "1.34.0",
        ],
        ...[...builtinApiVersions("1.34"), ...apis].map((api) => `--api-versions=${api}`),
        ...valuesOf(name).map((file) => `--values=${file}`),
      ]);
    const ownApis = project
      .objects(`${clusterOf(name)}/packages/${name}/crds`)
      .filter(({ kind }) => kind === "CustomResourceDefinition")
      .flatMap(({ spec }) =>
        spec.versions.flatMap((version) => [
          `${spec.group}/${version.name}`,
          `${spec.group}/${version.name}/${spec.names.kind}`,
        ]),
      );
    const [first, second] = [template(ownApis), template(ownApis)];
    await expectFaithful(
      name,
      await objectsWithHelm(first),
      first === second ? undefined : await objectsWithHelm(second),
    );
  });

  it.each(manifests)("renders the manifest %s as Helm reads it, and kustomize reads the same", async (name) => {
    await expectFaithful(name, await objectsWithHelm(project.read(`upstream/${name}/all.yaml`)));
  });

  it("gives Flux a folder that kustomize accepts, and a kustomization at every path that it names", async () => {
    const units = await objectsWithHelm(await kustomizeBuild(project.path("rendered/main/flux")));
    const folders = Object.keys(project.files("rendered/main/packages")).filter((path) =>
      /\/.*\/kustomization\.yaml$/.test(path),
    );
    expect(units.flatMap(({ spec }) => spec?.path ?? []).sort()).toEqual(
      folders.map((path) => `./rendered/main/packages/${dirname(path)}`).sort(),
    );
  });

  it("changes no byte when its platform is rendered again in another folder, with an empty cache", async () => {
    const first = new TestProject();
    cpSync(shared("corpus"), first.root, { recursive: true });
    exec("chmod", ["-R", "u+w", first.root]);
    await first.ok("update");
    const generating = Object.entries(first.files("rendered/default/packages")).filter(([, text]) =>
      text.includes("\n# kept: "),
    );
    expect(new Set(generating.map(([path]) => path.split("/")[0])).size).toBe(6);

    const second = new TestProject();
    cpSync(first.root, second.root, { recursive: true });
    second.env = { ...second.env, TZ: "Asia/Tokyo", LANG: "tr_TR.UTF-8", LC_ALL: "tr_TR.UTF-8" };
    await second.ok("render");
    expect(second.committable()).toEqual(first.committable());
  });
});
