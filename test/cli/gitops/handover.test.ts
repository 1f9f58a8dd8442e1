import { describe, expect, it } from "vitest";
import { gitRepository } from "../../support/git.ts";
import { annotated, chart, crd, dataTemplate, deployment, manifests, object } from "../../support/manifests.ts";
import { ARGO, built, edges, namesOf, rendered, unitsOf, upgrade } from "../../support/wiring.ts";

const ENGINES = ["flux", "argo"] as const;
const STAND_IN = { "argocd.argoproj.io/hook": "Skip", "kustomize.toolkit.fluxcd.io/ssa": "Ignore" };
const [map, other] = [object("ConfigMap", "shared"), object("ConfigMap", "other")];
const together = { a: { namespace: "shop" }, b: { namespace: "shop" } };

async function standIns(project, engine: "flux" | "argo", name: string) {
  const objects = await built(project, unitsOf(project, engine)[name]);
  return namesOf(
    objects.filter(({ metadata }) =>
      Object.entries(STAND_IN).every(([key, value]) => metadata.annotations?.[key] === value),
    ),
  );
}

describe("an object that moves", () => {
  it("leaves a stand-in with its old owner, until it comes back or the hand-over is finished", async () => {
    const project = await rendered({ a: manifests(map, other), b: manifests(deployment("b")) }, together, ARGO);
    const before = project.files("rendered");
    const move = () => {
      project.replace("upstream/a", manifests(other));
      return upgrade(project, manifests(deployment("b"), map), "b");
    };
    expect((await move()).stderr).toContain("--finish-handovers");
    await upgrade(project, manifests(deployment("b"), deployment("c"), map), "b");
    for (const engine of ENGINES) expect(await standIns(project, engine, "a")).toEqual(["ConfigMap shared"]);
    await project.ok("check");

    project.replace("upstream/a", manifests(map, other));
    await upgrade(project, manifests(deployment("b")), "b");
    for (const engine of ENGINES)
      expect([await standIns(project, engine, "a"), await standIns(project, engine, "b")]).toEqual([
        [],
        ["ConfigMap shared"],
      ]);
    await project.ok("render", "--finish-handovers");
    expect(project.files("rendered")).toEqual(before);
  });

  it("with its package leaves a retired owner, which deletes only what is not wanted", async () => {
    const project = await rendered({ a: manifests(map, other) }, together, ARGO);
    project.reconfigure((config) => Object.assign(config, { packages: { b: config.packages.a } }));
    await upgrade(project, manifests(map));
    for (const engine of ENGINES) {
      expect(namesOf(await built(project, unitsOf(project, engine).a))).toEqual(["ConfigMap shared"]);
      expect(await standIns(project, engine, "a")).toEqual(["ConfigMap shared"]);
    }
    expect(unitsOf(project, "flux").a.spec).toMatchObject({ prune: true, deletionPolicy: "Orphan" });
    expect(unitsOf(project, "argo").a.metadata.finalizers).toBeUndefined();
    await project.ok("check");
  });

  it("with its package stays where it is while the new name fails to render", async () => {
    const project = await rendered({ a: manifests(map) }, { a: { namespace: "shop", sync: { suspend: true } } }, ARGO);
    const state = () => [project.objects(), ...ENGINES.map((engine) => unitsOf(project, engine))];
    const before = state();
    project.reconfigure((config) => Object.assign(config, { packages: { b: config.packages.a } }));
    await project.exits(1, "render");
    expect(state()).toEqual(before);
  });

  it("keeps its stand-in when a git merge leaves the old owner in conflict", async () => {
    const project = await rendered({ a: manifests(map, other), b: manifests(deployment("b")) }, together, ARGO);
    project.replace("upstream/a", manifests(other));
    await upgrade(project, manifests(deployment("b"), map), "b");
    const conflict = "<<<<<<< HEAD\n$&=======\n  project: other\n>>>>>>> theirs\n";
    project.edit("rendered/default/argo/application_a.yaml", /.*project: default\n/, conflict);
    await project.ok("render");
    expect(await standIns(project, "argo", "a")).toEqual(["ConfigMap shared"]);
  });

  it("to Flux is spared by the Applications when `argo` is removed", async () => {
    const project = await rendered({ a: manifests(map) }, {}, ARGO);
    project.reconfigure((config) => delete config.argo);
    await project.ok("render");
    expect(Object.keys(unitsOf(project, "argo"))).toEqual(["a"]);
    expect(await standIns(project, "argo", "a")).toEqual(["ConfigMap shared"]);
    await project.ok("render", "--finish-handovers");
    expect(project.has("rendered/default/argo")).toBe(false);
  });

  it("out of an Application for one unit, as the last release wrote those, is handed over too", async () => {
    const project = await rendered({ a: manifests(crd("Widget"), object("Widget", "w"), map) }, {}, ARGO);
    const file = (name: string) => `rendered/default/argo/application_${name}.yaml`;
    const released = project.read(file("a.crds")).replaceAll("crds", "resources");
    project.write({ [file("a.resources")]: released });
    await project.ok("render");
    expect(await standIns(project, "argo", "a.resources")).toEqual(["Widget w"]);
  });
});

it.each(ENGINES)("a change of %s.namespace after a commit stops until pruning is off", async (engine) => {
  const project = await rendered({ a: manifests(map) }, {}, { ...ARGO, flux: {} });
  const use = (namespace?: string) => project.reconfigure((config) => Object.assign(config[engine], { namespace }));
  const { commit } = gitRepository(project.root);
  for (const uncommitted of ["draft", undefined]) {
    use(uncommitted);
    await project.ok("render");
  }
  commit({});
  use("gitops");
  expect(await project.refuses(1, "render")).toContain(`changing \`${engine}.namespace\` would delete`);
  use(undefined);
  project.reconfigure((config) => Object.assign(config, { sync: { prune: false } }));
  await project.ok("render");
  use("gitops");
  await project.ok("render");
});

it("the tree of a release without roots must be rendered whole", async () => {
  const project = await rendered({ a: manifests(map), b: manifests(other) });
  project.remove("rendered/default/root");
  expect(await project.refuses(1, "render", "a")).toContain("would leave out b");
  await project.ok("render");
});

describe("a removal", () => {
  const operator = [crd("Widget"), deployment("operator"), object("Widget", "w")];
  const remove = (project, ...names: string[]) =>
    project.reconfigure(({ packages }) => {
      for (const name of names) delete packages[name];
    });

  it("of a plain package leaves nothing behind", async () => {
    const project = await rendered({ a: manifests(deployment("web")) }, {}, ARGO);
    remove(project, "a");
    await project.ok("update");
    for (const engine of ENGINES) expect(unitsOf(project, engine)).toEqual({});
  });

  it("of an operator waits for its resources to go", async () => {
    const project = await rendered({ a: manifests(...operator) }, {}, ARGO);
    expect(unitsOf(project, "flux")["a.resources"].spec.deletionPolicy).toBe("WaitForTermination");
    const last = (await built(project, unitsOf(project, "argo").a)).filter((each) =>
      JSON.stringify(each).includes("PruneLast"),
    );
    expect(namesOf(last)).toEqual(["Deployment operator"]);

    remove(project, "a");
    await project.ok("update");
    const tree = project.files("rendered");
    expect(edges(project)).toEqual({ a: ["a.removal"], "a.removal": [] });
    expect(namesOf(await built(project, unitsOf(project, "flux")["a.removal"]))).toEqual(["Kustomization a.resources"]);
    expect(await built(project, unitsOf(project, "argo").a)).toEqual([]);
    await project.ok("render");
    expect(project.files("rendered")).toEqual(tree);
  });

  it("of an operator together with its resources in another package stops", async () => {
    const project = await rendered({ a: manifests(...operator), b: manifests(object("Widget", "theirs")) });
    remove(project, "a", "b");
    expect(await project.refuses(1, "update")).toMatch(/Widget b\/theirs of b stuck.*Put a back/s);
  });

  it("spares the resources that hold data, unless they say otherwise", async () => {
    const resource = (kind: string, name: string, spec = {}) => ({ ...object("Widget", name, { spec }), kind });
    const project = await rendered({
      a: manifests(
        resource("PostgresCluster", "by-kind"),
        resource("Kafka", "by-field", { brokers: [{ storage: { size: "1Gi" } }] }),
        resource("Dashboard", "plain"),
        annotated(resource("Dashboard", "chosen"), { "kubegraft.dev/keep": "true" }),
        annotated(resource("Bucket", "scratch"), { "kubegraft.dev/keep": false }),
      ),
    });
    const kept = project
      .objects("default/packages/a/main")
      .filter((each) => JSON.stringify(each).includes("Prune=false"));
    expect(kept.map(({ metadata }) => metadata.name).sort()).toEqual(["by-field", "by-kind", "chosen"]);
    for (const { metadata } of kept)
      expect(metadata.annotations["argocd.argoproj.io/compare-options"]).toBe("IgnoreExtraneous");
  });

  it("of a Secret by `omit` stops until the Secret is protected", async () => {
    const files = chart({ "s.yaml": dataTemplate("Secret", "login", { password: "p{{ randAlphaNum 9 }}" }) });
    const project = await rendered({ a: files }, { a: { secrets: "plain" } });
    const use = (secrets: string) => project.reconfigure(({ packages }) => Object.assign(packages.a, { secrets }));
    project.edit("rendered/default/packages/a/main/secret_login.yaml", /.*prune: disabled\n/, "");
    use("omit");
    expect(await project.refuses(1, "render")).toContain("would delete the live Secret a/login");
    use("plain");
    await project.ok("render");
    use("omit");
    await project.ok("render");
    expect(project.objects()).toEqual([]);
  });
});
