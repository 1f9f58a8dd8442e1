import { beforeAll, describe, expect, it } from "vitest";
import { chart, crd, dataTemplate, deployment, job, manifests, object, stream } from "../support/manifests.ts";
import { CLI, localProject } from "../support/project.ts";
import { ENGINES, useBed } from "./support/bed.ts";
import { buildRelease } from "./support/released.ts";
import { commit, hookJob, install, newRuns, ship, uidsIn } from "./support/scenario.ts";

const HOOKS = [
  hookJob("seed", "pre-install"),
  hookJob("backup", "pre-upgrade", 1),
  hookJob("schema", "pre-install,pre-upgrade", 2),
  hookJob("announce", "post-install,post-upgrade"),
];

const shop = (version: string, settings: Record<string, string>, ...more: object[]) =>
  chart(
    {
      "all.yaml": stream(deployment("web"), ...HOOKS, ...more),
      "settings.yaml": dataTemplate("ConfigMap", "settings", settings),
      "login.yaml": dataTemplate("Secret", "login", { password: "p{{ randAlphaNum 20 }}" }),
    },
    {},
    version,
  );

describe.each(ENGINES)("under %s", (engine) => {
  const bed = useBed({ engines: [engine], flags: { "kustomize-controller": ["--override-manager=helm"] } });
  let released: string;
  beforeAll(() => {
    released = buildRelease();
  });

  it.concurrent("a Helm release is taken over as it runs, and a field that it once had can go", async () => {
    const settings = { namespace: "adopted", secrets: "omit", takeOver: true };
    const project = localProject({ shop: shop("1.0.0", { kept: "a", dropped: "b" }) }, { shop: settings });
    await bed.helm("install", "shop", project.path("upstream/shop"), "-n", "adopted", "--create-namespace", "--wait");
    const [before, login] = [await uidsIn(bed, "adopted"), await bed.get("Secret", "login", "adopted")];
    const runs = newRuns(bed, "adopted");
    expect(runs()).toEqual(["seed", "schema", "announce"]);

    const site = await install(bed, engine, project);
    project.reconfigure(({ packages }) => delete packages.shop.takeOver);
    await ship(site);
    expect(await uidsIn(bed, "adopted")).toMatchObject(before);
    expect(runs()).toEqual([]);

    await bed.delete("Secret", "sh.helm.release.v1.shop.v1", "adopted");
    project.replace("upstream/shop", shop("2.0.0", { kept: "a" }));
    await ship(site);
    expect(runs()).toEqual(["backup", "schema", "announce"]);
    expect((await bed.get("ConfigMap", "settings", "adopted")).data).toEqual({ kept: "a" });
    expect(await bed.get("Secret", "login", "adopted")).toEqual(login);
  });

  it.concurrent("a repository of the last release moves to this wiring, and nothing is recreated", async () => {
    const more = [crd("Widget"), object("Widget", "dashboard", { spec: {} }), job("warm-up")];
    const upstreams = { shop: shop("1.0.0", { level: "a" }, ...more), web: manifests(deployment("front")) };
    const settings = {
      shop: { namespace: "migrated", secrets: "sops" },
      web: { namespace: "migrated", dependsOn: "shop" },
    };
    const top = { sops: { age: bed.age.recipient }, ...(engine === "argo" && { argo: { plugin: "sops" } }) };
    const project = Object.assign(localProject(upstreams, settings, top), { cli: released });
    const site = bed.site(project, { engine });
    await commit(site);
    await site.bootstrapByHand(engine);
    await site.synced();
    const [before, runs] = [await uidsIn(bed, "migrated"), newRuns(bed, "migrated")];
    expect(runs()).toHaveLength(5);

    project.cli = CLI;
    await project.ok("update");
    await site.bootstrap(engine);
    await site.push();
    // The old Applications see the commit before the root has changed them.
    const old = (await site.units()).map(({ name }) => name).filter((name) => name !== "kubegraft.root");
    if (engine === "argo") await site.nudge({ only: old });
    await site.synced();
    await project.ok("render", "--finish-handovers");
    await site.push();
    await site.synced();
    expect([await uidsIn(bed, "migrated"), runs()]).toEqual([before, []]);

    project.replace("upstream/shop", shop("2.0.0", { level: "b" }, ...more));
    await ship(site);
    expect(runs()).toEqual(["backup", "schema", "announce"]);
  });
});
