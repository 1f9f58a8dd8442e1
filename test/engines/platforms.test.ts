import { cpSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { deployment, manifests, object } from "../support/manifests.ts";
import { CHECKOUT, localProject, TestProject } from "../support/project.ts";
import { ENGINES, useBed } from "./support/bed.ts";
import { expectSteady, install, reading, start } from "./support/scenario.ts";

describe.each(ENGINES)("under %s", (engine) => {
  const bed = useBed({ engines: [engine] });

  it("our own platform becomes ready from a subfolder, and then nothing is written", async () => {
    const project = new TestProject();
    for (const path of ["kubegraft.yaml", "kubegraft.lock", "charts", "patches", "vendor", "examples/upstreams"])
      cpSync(`${CHECKOUT}/${path}`, project.path(path), { recursive: true });
    project.write({ "package.json": '{ "type": "module" }' });
    project.installLibrary();
    const site = await install(bed, engine, project, { folder: "platform/eu", stock: true });
    expect(await bed.exists("Deployment", "widget-reporter", "workshop")).toBe(true);
    await expectSteady(bed, site);
  });

  it("what a controller fills in stays", async () => {
    const clientConfig = { caBundle: "Cg==", service: { name: "guard", namespace: "filled" } };
    const webhooks = [
      { name: "guard.example.com", sideEffects: "None", admissionReviewVersions: ["v1"], clientConfig },
    ];
    const aggregationRule = {
      clusterRoleSelectors: [{ matchLabels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" } }],
    };
    const files = manifests(
      object("ValidatingWebhookConfiguration", "guard", { webhooks }),
      object("Service", "guard", { spec: { selector: { app: "guard" }, ports: [{ port: 443 }] } }),
      deployment("guard"),
      object("ClusterRole", "reader", { aggregationRule, rules: [] }),
    );
    const site = await install(bed, engine, localProject({ filled: files }));
    const caBundle = async () =>
      (await bed.get("ValidatingWebhookConfiguration", "guard")).webhooks[0].clientConfig.caBundle;
    const injected = await bed.until(caBundle);
    expect(injected).not.toBe("Cg==");
    await expectSteady(bed, site);
    expect(await caBundle()).toBe(injected);
    expect((await bed.get("ClusterRole", "reader")).rules).not.toHaveLength(0);
  });

  it("a package waits for its dependencies and for nothing else", async () => {
    const needsKey = reading("secret", "key");
    const ingress = object("Ingress", "certs", {
      spec: { defaultBackend: { service: { name: "certs", port: { number: 80 } } } },
    });
    const controller = deployment("edge");
    Object.assign(controller.spec.template.metadata.labels, { "stand-in": "ingress" });
    const upstreams = {
      certs: manifests(deployment("certs", needsKey), ingress),
      edge: manifests(controller),
      base: manifests(deployment("base")),
      web: manifests(deployment("web")),
    };
    const settings = Object.fromEntries(Object.keys(upstreams).map((name) => [name, { namespace: "ordered" }]));
    Object.assign(settings.edge, { dependsOn: "certs" });
    Object.assign(settings.web, { dependsOn: "base" });
    const site = await start(bed, engine, localProject(upstreams, settings));
    await bed.until(async () => (await site.unit("web"))?.ready);
    expect(await bed.exists("Deployment", "edge", "ordered")).toBe(false);
    await bed.apply(object("Secret", "key", {}, { namespace: "ordered" }));
    await site.synced();
  });
});
