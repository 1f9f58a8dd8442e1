import { cpSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { deployment, manifests, object } from "../support/manifests.ts";
import { CHECKOUT, localProject, TestProject } from "../support/project.ts";
import { ENGINES, type TestBed, useBed } from "./support/bed.ts";
import { CORPUS_BED, corpusProject } from "./support/corpus.ts";
import { install, reading, start } from "./support/scenario.ts";
import type { Site } from "./support/site.ts";

async function expectSteady(bed: TestBed, site: Site, namespace?: string) {
  await site.reconcileAll({ seconds: 600 });
  const [writes, runs] = [bed.writes(namespace).length, bed.runs(namespace)];
  for (let round = 0; round < 10; round++) await site.reconcileAll({ seconds: 600 });
  expect(bed.writes(namespace).slice(writes)).toEqual([]);
  expect(bed.runs(namespace)).toEqual(runs);
  const names = runs.map(({ namespace, job, container }) => `${namespace}/${job}/${container}`);
  expect(names).toEqual([...new Set(names)]);
}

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
    await bed.until(async () => (await site.unit("web"))?.ready, { seconds: 180 });
    expect(await bed.exists("Deployment", "edge", "ordered")).toBe(false);
    await bed.apply(object("Secret", "key", {}, { namespace: "ordered" }));
    await site.synced({ seconds: 180 });
  });
});

describe.each(ENGINES)("under %s, the corpus platform", (engine) => {
  const bed = useBed({ engines: [engine], ...CORPUS_BED });

  it("becomes ready from an empty cluster, and then nothing is written", { timeout: 2_400_000 }, async () => {
    const site = await start(bed, engine, corpusProject(), { stock: true });
    await site.synced({ seconds: 900 });
    await expectSteady(bed, site);
  });
});
