import { describe, expect, it } from "vitest";
import YAML from "yaml";
import { crd, deployment, manifests, object } from "../support/manifests.ts";
import { localProject } from "../support/project.ts";
import { ENGINES, useBed } from "./support/bed.ts";
import { commit, image, install, says, ship, start } from "./support/scenario.ts";

describe.each(ENGINES)("under %s, sync", (engine) => {
  const bed = useBed({ engines: [engine] });

  it.concurrent("ignore leaves a field to its controller, and prune: false leaves an object", async () => {
    const web = (tag: string) => ({
      ...deployment("web"),
      spec: { ...deployment("web", image(tag)).spec, replicas: 1 },
    });
    const sync = { prune: false, ignore: [{ apiVersion: "apps/v1", kind: "Deployment", paths: "/spec/replicas" }] };
    const project = localProject({ scaled: manifests(web("app:1"), object("ConfigMap", "old")) }, { scaled: { sync } });
    const site = await install(bed, engine, project);
    await bed.patch("Deployment", "web", "scaled", { spec: { replicas: 3 } }, "autoscaler");
    project.replace("upstream/scaled", manifests(web("app:2")));
    await commit(site);
    await site.nudge();
    await bed.until(async () => JSON.stringify((await bed.get("Deployment", "web", "scaled")).spec).includes("app:2"));
    expect((await bed.get("Deployment", "web", "scaled")).spec.replicas).toBe(3);
    expect(await bed.exists("ConfigMap", "old", "scaled")).toBe(true);
  });

  it.concurrent("wait: false lets a dependant go on", async () => {
    const upstreams = {
      broken: manifests(deployment("broken", image("fail:1"))),
      eager: manifests(deployment("eager")),
    };
    const project = localProject(upstreams, { broken: { sync: { wait: false } }, eager: { dependsOn: "broken" } });
    const site = await start(bed, engine, project);
    await site.synced({ except: ["broken"] });
    await bed.until(() => bed.exists("Deployment", "eager", "eager"));
    expect((await bed.get("Deployment", "broken", "broken")).status.readyReplicas).toBeUndefined();
  });

  it.concurrent("health decides when a custom resource is ready", async () => {
    const health = [
      { apiVersion: "example.com/v1", kind: "Widget", ready: "status.rollout.phase=Done", failed: "condition=Stuck" },
    ];
    const project = localProject(
      { judged: manifests(crd("Widget"), object("Widget", "driver", { spec: {} })) },
      {},
      { sync: { health } },
    );
    const site = bed.site(project, { engine });
    await commit(site);
    if (engine === "argo")
      await bed.patch(
        "ConfigMap",
        "argocd-cm",
        "argocd",
        YAML.parse(project.read("rendered/default/root/argocd-cm.patch.yaml")),
      );
    await site.bootstrap(engine);
    const name = engine === "flux" ? "judged.resources" : "judged";
    const report = (status: object) => bed.patch("Widget", "driver", "judged", { status }, "operator");

    await bed.until(() => bed.exists("Widget", "driver", "judged"));
    await report({ rollout: { phase: "Running" } });
    await says(site, name, /Progressing/);
    await report({ conditions: [{ type: "Stuck", status: "True" }] });
    await says(site, name, /Degraded|Failed/);
    await report({ rollout: { phase: "Done" }, conditions: [] });
    await site.synced();
  });
});

describe.each(ENGINES)("under %s, sync.serviceAccount", (engine) => {
  const bed = useBed({ engines: [engine] });

  it("limits what a package may apply", async () => {
    const top = { externalNamespaces: ["tenant"], ...(engine === "argo" && { argo: { impersonation: true } }) };
    const project = localProject(
      { tenant: manifests(object("ConfigMap", "own")) },
      { tenant: { sync: { serviceAccount: "tenant" } } },
      top,
    );
    const site = bed.site(project, { engine, stock: true });
    const namespace = site.namespaceOf(engine);
    await bed.apply(object("Namespace", "tenant"), object("ServiceAccount", "tenant", {}, { namespace }));
    if (engine === "argo")
      await bed.patch("ConfigMap", "argocd-cm", "argocd", {
        data: { "application.sync.impersonation.enabled": "true", "application.sync.impersonation.enforced": "false" },
      });
    await commit(site);
    await site.bootstrap(engine);
    await says(site, "tenant", /serviceaccount:[\w-]+:tenant\W+ cannot|failed to apply \(dry run\)/);
    expect(await bed.exists("ConfigMap", "own", "tenant")).toBe(false);

    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "admin" };
    const subjects = [{ kind: "ServiceAccount", name: "tenant", namespace }];
    await bed.apply(object("RoleBinding", "tenant", { roleRef, subjects }, { namespace: "tenant" }));
    await ship(site);
    expect(await bed.exists("ConfigMap", "own", "tenant")).toBe(true);

    project.reconfigure((config) => Object.assign(config, { packages: {} }));
    await ship(site);
    await bed.until(async () => !(await bed.exists("ConfigMap", "own", "tenant")));
  });
});
