import { describe, expect, it } from "vitest";
import { chart, dataTemplate, deployment, hook, manifests, object, stream } from "../support/manifests.ts";
import { localProject } from "../support/project.ts";
import { ENGINES, useBed } from "./support/bed.ts";
import { commit, hookJob, image, install, newRuns, reading, ship, start } from "./support/scenario.ts";

// biome-ignore lint/suspicious/noTemplateCurlyInString: a shell script, which must reach its pod as it is
const SCRIPT = 'echo "${HOME:-/}" $$ $PATH';

const sample = (version: string, level: string) =>
  chart(
    {
      "web.yaml": stream(deployment("web")),
      "settings.yaml": stream(
        hook(object("ConfigMap", "settings", { data: { level } }), "pre-install,pre-upgrade", -9),
      ),
      "phase.yaml": dataTemplate("ConfigMap", "phase", { upgraded: '"{{ .Release.IsUpgrade }}"' }),
      "late.yaml": `{{ if .Release.IsUpgrade }}\n${stream(object("ServiceAccount", "late"), hookJob("late", "post-upgrade", 9))}{{ end }}`,
      "hooks.yaml": stream(
        hookJob("seed", "pre-install", 1, image(`seed:${version}`)),
        hookJob("backup", "pre-upgrade", 1, image("slow:1")),
        hookJob(
          "schema",
          "pre-install,pre-upgrade",
          2,
          reading("configMap", "settings", { image: "example.com/slow:1", args: [SCRIPT] }),
        ),
        hookJob("announce", "post-install,post-upgrade", 1, image("slow:1")),
        hookJob("welcome", "post-install", 2),
      ),
    },
    {},
    version,
  );

describe.each(ENGINES)("hooks under %s", (engine) => {
  const bed = useBed({ engines: [engine] });
  const reference = useBed();

  it.concurrent("run as they do under helm install and helm upgrade", async () => {
    const project = localProject({ app: sample("1.0.0", "1") }, { app: { namespace: "parity" } });
    const helm = () =>
      reference.helm("upgrade", "--install", "app", project.path("upstream/app"), "-n", "parity", "--create-namespace");
    const [ours, helms] = [newRuns(bed, "parity"), newRuns(reference, "parity")];
    const stateIn = async (each: typeof bed) => ({
      phase: (await each.get("ConfigMap", "phase", "parity")).data,
      late: await each.exists("ServiceAccount", "late", "parity"),
      schema: each
        .runs("parity")
        .flatMap(({ job, args, configMaps }) => (job === "schema" ? { args, configMaps } : [])),
    });
    const expectAlike = async (runs: string[]) => {
      expect([ours(), helms()]).toEqual([runs, runs]);
      expect(await stateIn(bed)).toEqual(await stateIn(reference));
      const all = bed.runs("parity");
      expect(all.filter((run, index) => index > 0 && run.started < all[index - 1].ended)).toEqual([]);
    };

    const [site] = await Promise.all([install(bed, engine, project), helm()]);
    await expectAlike(["seed", "schema", "announce", "welcome"]);
    // The second upgrade changes only what a hook mounts.
    for (const level of ["1", "2"]) {
      project.replace("upstream/app", sample("2.0.0", level));
      await Promise.all([ship(site), helm()]);
      await expectAlike(["backup", "schema", "announce", "late"]);
      expect((await stateIn(bed)).schema.at(-1)).toEqual({ args: [SCRIPT], configMaps: { settings: { level } } });
    }
    await site.push("Change nothing");
    await site.synced();
    await site.reconcileAll();
    expect(ours()).toEqual([]);
  });

  it.concurrent("take the first sync for the install, whichever commit that is", async () => {
    const project = localProject({ app: sample("1.0.0", "1") }, { app: { namespace: "rebuilt" } });
    const site = bed.site(project, { engine });
    await commit(site);
    project.replace("upstream/app", sample("2.0.0", "2"));
    await commit(site);
    expect(project.object("Job", "backup")).toBeDefined();
    const runs = newRuns(bed, "rebuilt");
    await site.bootstrap(engine);
    await site.synced();
    await site.reconcileAll();
    expect(runs()).toEqual(["seed", "schema", "announce", "welcome"]);
    expect(bed.runs("rebuilt")[0].image).toBe("example.com/seed:2.0.0");

    project.replace("upstream/app", sample("3.0.0", "2"));
    await ship(site);
    expect(runs()).toEqual(["backup", "schema", "announce", "late"]);
  });

  it.concurrent("that an upgrade brings run before the workloads change, unless they are for the install", async () => {
    const project = localProject({ app: manifests(deployment("web")) }, { app: { namespace: "gained" } });
    const site = await install(bed, engine, project);
    const hooks = [hookJob("migrate", "pre-upgrade", 0, image("slow:1")), hookJob("seed", "pre-install")];
    project.replace("upstream/app", manifests(deployment("web", image("app:2")), ...hooks));
    await commit(site);
    await site.nudge();
    await bed.until(async () => JSON.stringify((await bed.get("Deployment", "web", "gained")).spec).includes("app:2"));
    expect(bed.runs("gained")).toMatchObject([{ job: "migrate", exitCode: 0 }]);
    await site.synced();
    expect(bed.runs("gained")).toHaveLength(1);
  });

  it.concurrent("that fail or hang hold the workloads back, until a commit runs them again", async () => {
    const version = (web: string, migrate: string) =>
      manifests(deployment("web", image(web)), hookJob("migrate", "pre-install,pre-upgrade", 0, image(migrate)));
    const settings = { namespace: "retried", sync: { timeout: "20s" } };
    const project = localProject({ app: version("app:1", "fail:1") }, { app: settings });
    const site = await start(bed, engine, project);
    const hasRun = (count: number) => bed.until(() => bed.runs("retried").length === count);
    await hasRun(1);

    project.reconfigure(({ packages }) => Object.assign(packages.app, { retryJobs: { migrate: 1 } }));
    await commit(site);
    await site.nudge();
    await hasRun(2);

    project.replace("upstream/app", version("app:1", "hang:1"));
    await commit(site);
    await site.nudge();
    await hasRun(3);
    expect(await bed.exists("Deployment", "web", "retried")).toBe(false);

    project.replace("upstream/app", version("app:1", "fixed:1"));
    await ship(site);
    expect(bed.runs("retried").at(-1)).toMatchObject({ image: "example.com/fixed:1", exitCode: 0 });
    expect(await bed.exists("Deployment", "web", "retried")).toBe(true);
  });

  it.concurrent("start after the install although the workloads cannot become healthy without them", async () => {
    const needsSchema = reading("secret", "schema");
    const account = hook(object("ServiceAccount", "setup"), "pre-install", -5);
    const spec = { serviceAccountName: "setup", restartPolicy: "Never", ...image("setup:1") };
    const objects = [account, hook(object("Pod", "setup", { spec }), "pre-install"), deployment("web", needsSchema)];
    const project = localProject(
      { app: manifests(...objects, hookJob("schema", "post-install")) },
      { app: { namespace: "needy" } },
    );
    const site = await start(bed, engine, project);
    await bed.until(() => bed.runs("needy").some(({ job }) => job === "schema"));
    expect((await site.units()).every(({ ready }) => ready)).toBe(false);
    await bed.apply(object("Secret", "schema", {}, { namespace: "needy" }));
    await site.synced();
    expect(newRuns(bed, "needy")()).toEqual(["setup", "schema"]);
  });
});
