import { renameSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { chart, dataTemplate, deployment, hook, manifests, object, stream } from "../support/manifests.ts";
import { localProject } from "../support/project.ts";
import { ENGINES, useBed } from "./support/bed.ts";
import { commit, hookJob, install, newRuns, ship, uidsIn } from "./support/scenario.ts";
import type { Site } from "./support/site.ts";

const shop = () =>
  chart({
    "all.yaml": stream(
      deployment("web"),
      hookJob("seed", "pre-install"),
      hookJob("notify", "post-install,post-upgrade"),
    ),
    "settings.yaml": dataTemplate("ConfigMap", "settings", { level: "one" }),
    "login.yaml": dataTemplate("Secret", "login", { password: "p{{ randAlphaNum 20 }}" }),
  });

const shopIn = (namespace: string, top: object = {}) =>
  localProject({ shop: shop() }, { shop: { namespace, releaseName: "shop", secrets: "plain" } }, top);

async function finishHandovers(site: Site) {
  await site.project.ok("render", "--finish-handovers");
  await site.push();
  await site.synced();
}

describe.each(ENGINES)("under %s, every object keeps its UID when", (engine) => {
  const bed = useBed({ engines: [engine] });

  it.concurrent("its package is renamed", async () => {
    const site = await install(bed, engine, shopIn("renamed"));
    const before = await uidsIn(bed, "renamed");
    site.project.reconfigure((config) => Object.assign(config, { packages: { store: config.packages.shop } }));
    await ship(site);
    await site.reconcileAll();
    expect(await uidsIn(bed, "renamed")).toEqual(before);

    await finishHandovers(site);
    expect((await site.units()).filter(({ name }) => name.startsWith("shop"))).toEqual([]);
    expect(await uidsIn(bed, "renamed")).toEqual(before);
  });

  it.concurrent("its cluster is renamed", async () => {
    const site = await install(bed, engine, shopIn("cluster"));
    const { project } = site;
    const before = await uidsIn(bed, "cluster");
    project.reconfigure((config) => Object.assign(config, { clusters: { prod: {} } }));
    expect(await project.refuses(1, "update")).toContain("git mv rendered/default rendered/prod");
    renameSync(project.path("rendered/default"), project.path("rendered/prod"));
    await commit(site);
    await site.nudge();
    await site.bootstrap(engine, "prod");
    await site.synced();
    expect(await uidsIn(bed, "cluster")).toEqual(before);
  });

  it.concurrent("it moves to a later unit, or to a package that syncs much later", async () => {
    const [map, gone] = [object("ConfigMap", "shared"), object("ConfigMap", "gone")];
    const upstreams = {
      a: manifests(map, gone, hook(deployment("web"), "pre-install,pre-upgrade")),
      b: manifests(deployment("api")),
    };
    const project = localProject(upstreams, { a: { namespace: "moved" }, b: { namespace: "moved" } });
    const site = await install(bed, engine, project);
    const { "ConfigMap moved/gone": _, ...before } = await uidsIn(bed, "moved");

    project.replace("upstream/a", manifests(deployment("web")));
    project.replace("upstream/b", manifests(deployment("api"), map));
    project.reconfigure(({ packages }) => Object.assign(packages.b, { sync: { suspend: true } }));
    await commit(site);
    await site.synced({ except: ["b"] });
    expect(await uidsIn(bed, "moved")).toEqual(before);

    project.reconfigure(({ packages }) => Object.assign(packages.b, { sync: {} }));
    await ship(site);
    await finishHandovers(site);
    expect(await uidsIn(bed, "moved")).toEqual(before);

    // The new owner has really adopted it.
    project.replace("upstream/b", manifests(deployment("api")));
    await ship(site);
    await bed.until(async () => !(await bed.exists("ConfigMap", "shared", "moved")));
  });

  it.concurrent("it is a Secret that switches to omit", async () => {
    const site = await install(bed, engine, shopIn("omitted"));
    const before = await bed.get("Secret", "login", "omitted");
    site.project.reconfigure(({ packages }) => Object.assign(packages.shop, { secrets: "omit" }));
    await ship(site);
    expect(await bed.get("Secret", "login", "omitted")).toMatchObject({
      metadata: { uid: before.metadata.uid },
      data: before.data,
    });
  });
});

describe("every object keeps its UID when a cluster goes", () => {
  const bed = useBed({ engines: ["flux", "argo"] });

  it.concurrent("from Argo CD to Flux, and `argo` is removed", async () => {
    const site = bed.site(shopIn("to-flux"), { engine: "argo" });
    site.configure("flux");
    await commit(site);
    await site.bootstrap("argo");
    await site.synced();
    const [before, runs] = [await uidsIn(bed, "to-flux"), newRuns(bed, "to-flux")];
    runs();
    site.project.reconfigure((config) => delete config.argo);
    await commit(site);
    await site.synced({ engine: "argo" });
    expect(await uidsIn(bed, "to-flux")).toEqual(before);

    await site.bootstrap("flux");
    await site.synced();
    for (const { name } of await site.units("argo")) await bed.delete("Application", name, site.namespaceOf("argo"));
    await bed.until(async () => (await site.units("argo")).length === 0);
    await finishHandovers(site);
    expect(site.project.has("rendered/default/argo")).toBe(false);
    expect([await uidsIn(bed, "to-flux"), runs()]).toEqual([before, []]);
  });

  it.concurrent("from Flux to Argo CD", async () => {
    const site = await install(bed, "flux", shopIn("to-argo"));
    const [before, runs] = [await uidsIn(bed, "to-argo"), newRuns(bed, "to-argo")];
    runs();
    const namespace = site.namespaceOf("flux");
    await bed.delete("Kustomization", "kubegraft.root", namespace);
    await bed.until(async () => !(await site.unit("kubegraft.root", "flux")));
    for (const { name } of await site.units("flux")) {
      await bed.patch("Kustomization", name, namespace, { spec: { deletionPolicy: "Orphan" } });
      await bed.delete("Kustomization", name, namespace);
    }
    await bed.until(async () => (await site.units("flux")).length === 0);

    site.configure("argo");
    await commit(site);
    await site.bootstrap("argo");
    await site.synced();
    expect([await uidsIn(bed, "to-argo"), runs()]).toEqual([before, []]);
  });
});
