import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { crd, deployment, manifests, object } from "../support/manifests.ts";
import { localProject } from "../support/project.ts";
import { ENGINES, useBed } from "./support/bed.ts";
import { commit, install, ship } from "./support/scenario.ts";

const claim = (name: string) =>
  object("PersistentVolumeClaim", name, {
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  });
const mounting = (claimName: string) => ({ volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] });
const resource = (kind: string, name: string, spec: object) => ({
  ...object(kind, name, { spec }),
  apiVersion: "example.com/v1",
});

describe.each(ENGINES)("under %s", (engine) => {
  const bed = useBed({ engines: [engine] });

  it.concurrent("a package goes after the resources that it must finalize, and leaves its data", async () => {
    const operator = manifests(
      crd("Widget"),
      crd("Postgres"),
      object("ServiceAccount", "operator"),
      deployment("operator", { serviceAccountName: "operator", ...mounting("data") }),
      claim("data"),
      resource("Widget", "dashboard", {}),
      resource("Postgres", "orders", { instances: 3, storage: { size: "1Gi" } }),
    );
    const project = localProject({ operator }, { operator: { namespace: "removed" } });
    const site = await install(bed, engine, project);
    const has = (kind: string, name: string) => bed.exists(kind, name, "removed");
    await bed.patch("Widget", "dashboard", "removed", { metadata: { finalizers: ["example.com/clean-up"] } });

    project.reconfigure((config) => Object.assign(config, { packages: {} }));
    await commit(site);
    await site.nudge();
    await bed.until(async () => (await bed.get("Widget", "dashboard", "removed")).metadata.deletionTimestamp);
    // The operator takes its time over the finalizer.
    await sleep(20_000);
    expect([await has("Deployment", "operator"), await has("ServiceAccount", "operator")]).toEqual([true, true]);
    await bed.patch("Widget", "dashboard", "removed", { metadata: { finalizers: null } });
    await site.synced();
    await bed.until(async () => !(await has("Deployment", "operator")) && !(await has("ServiceAccount", "operator")));

    await project.ok("render", "--finish-handovers");
    await site.push();
    await site.synced();
    await bed.until(async () => (await site.units()).length === 1);
    const kept = await Promise.all([
      bed.get("Postgres", "orders", "removed"),
      bed.get("PersistentVolumeClaim", "data", "removed"),
      bed.get("Namespace", "removed"),
      bed.get("CustomResourceDefinition", "widgets.example.com"),
    ]);
    expect(kept.map(({ metadata }) => metadata.deletionTimestamp)).toEqual([
      undefined,
      undefined,
      undefined,
      undefined,
    ]);
  });

  it.concurrent("a kept object that leaves git stalls nothing", async () => {
    const old = { ...crd("Old"), spec: { ...crd("Old").spec, preserveUnknownFields: false } };
    const upstreams = {
      db: manifests(old, crd("New"), claim("first"), deployment("db", mounting("first"))),
      web: manifests(deployment("web")),
    };
    const project = localProject(upstreams, { db: { namespace: "kept" }, web: { namespace: "kept", dependsOn: "db" } });
    const site = await install(bed, engine, project);

    project.replace("upstream/db", manifests(crd("New"), claim("second"), deployment("db", mounting("second"))));
    await ship(site);
    project.reconfigure(({ packages }) => delete packages.web);
    await ship(site);
    await bed.until(async () => !(await bed.exists("Deployment", "web", "kept")));
    expect(await bed.exists("PersistentVolumeClaim", "first", "kept")).toBe(true);
    expect(await bed.exists("CustomResourceDefinition", "olds.example.com")).toBe(true);
  });
});
