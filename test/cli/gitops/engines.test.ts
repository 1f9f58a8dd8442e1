import { describe, expect, it } from "vitest";
import { ageKeys } from "../../support/age.ts";
import { tempFolder } from "../../support/folders.ts";
import { gitRepository } from "../../support/git.ts";
import {
  annotated,
  chart,
  crd,
  dataTemplate,
  deployment,
  hook,
  job,
  manifests,
  object,
  stream,
} from "../../support/manifests.ts";
import { localProject } from "../../support/project.ts";
import { ARGO, built, edges, layout, namesOf, rendered, unitsOf, upgrade } from "../../support/wiring.ts";

const WAVE = "argocd.argoproj.io/sync-wave";
const wavesOf = (objects) =>
  Object.fromEntries(
    objects.map(({ kind, metadata }) => [`${kind} ${metadata.name}`, Number(metadata.annotations?.[WAVE] ?? 0)]),
  );

describe("the roots", () => {
  it("find a project in a subfolder, and every Flux unit waits for its root", async () => {
    const project = localProject({ a: manifests(deployment("web")) }, {}, ARGO);
    const files = Object.entries(project.files()).map(([path, text]) => [`platform/${path}`, text]);
    const top = gitRepository(tempFolder(Object.fromEntries(files))).path;
    Object.assign(project, { root: `${top}/platform` });
    await project.ok("update");
    const [argo, flux] = project.objects("default/root");
    expect([argo.spec.source.path, flux.spec.path]).toEqual([
      "platform/rendered/default/argo",
      "./platform/rendered/default/flux",
    ]);
    for (const { spec } of project.objects("default/flux")) expect(spec.dependsOn[0].name).toBe(flux.metadata.name);
    expect(argo.spec.ignoreDifferences[0].jsonPointers).toEqual(["/spec/source/kustomize"]);
  });
});

describe("Flux", () => {
  it("does not wait for the pods of a dead node", async () => {
    const as = (kind: string) => ({ ...deployment(kind.toLowerCase()), kind });
    const project = await rendered({ a: manifests(as("DaemonSet"), as("StatefulSet")), b: manifests(deployment("b")) });
    const { a, b } = unitsOf(project, "flux");
    expect(a.spec.healthCheckExprs.map(({ kind }) => kind)).toEqual(["DaemonSet", "StatefulSet"]);
    expect(b.spec.healthCheckExprs).toBeUndefined();
  });

  it("gets a bare Pod's account a unit earlier", async () => {
    const pod = object("Pod", "p", { spec: { serviceAccountName: "sa", containers: [] } });
    const project = await rendered({ a: manifests(pod, object("ServiceAccount", "sa")) });
    expect(layout(project)).toMatchObject({ pre: ["ServiceAccount sa"], main: ["Pod p"] });
  });
});

describe("Argo CD", () => {
  it("orders a package by waves, and packages by gates alone", async () => {
    const claim = object("PersistentVolumeClaim", "data");
    const mounts = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] };
    const a = manifests(
      hook(job("first"), "pre-install", 1),
      hook(job("second", mounts), "pre-install", 2),
      claim,
      annotated(deployment("a"), { [WAVE]: "7" }),
      object("Ingress", "web"),
    );
    const project = await rendered({ a, b: manifests(deployment("b")) }, { b: { dependsOn: "a" } }, ARGO);
    const applications = unitsOf(project, "argo");
    expect(new Set(Object.values(wavesOf(Object.values(applications))))).toEqual(new Set([0]));
    expect(JSON.stringify(applications["a.crds"])).toMatch(/ServerSideDiff=true.*ServerSideApply=true/);
    expect(wavesOf(await built(project, applications.a))).toEqual({
      "Job first": -100,
      "Job second": -99,
      "PersistentVolumeClaim data": -99,
      "Deployment a": 0,
      "Ingress web": 1,
      "Namespace kubegraft-ready-a": 1,
    });
    const [gate] = await built(project, applications.b);
    expect(gate.metadata).toMatchObject({ namespace: "kubegraft-ready-a", annotations: { [WAVE]: "-1000" } });
  });

  it("takes the commit that fixes a sync, whether that sync fails or waits", async () => {
    const project = await rendered(
      { a: manifests(hook(job("j"), "pre-install"), deployment("a")), b: manifests(deployment("b")) },
      {},
      ARGO,
    );
    const before = unitsOf(project, "argo");
    await upgrade(project, manifests(hook(job("j"), "pre-install"), deployment("other")));
    const { a, b } = unitsOf(project, "argo");
    expect(a.metadata.annotations["argocd.argoproj.io/sync-options"]).toBe("Replace=true");
    expect(a.spec.source.name).not.toBe(before.a.spec.source.name);
    expect(a.spec.syncPolicy.syncOptions).not.toContain("ApplyOutOfSyncOnly=true");
    expect(b.spec.syncPolicy.retry).toMatchObject({ limit: -1, refresh: true });
  });

  it("gives encrypted Secrets to the plugin, and makes the rest wait for them", async () => {
    const files = chart({
      "s.yaml": dataTemplate("Secret", "login", { key: "p{{ randAlphaNum 9 }}" }),
      "d.yaml": stream(deployment("a")),
    });
    const top = { argo: { ...ARGO.argo, plugin: "sops" }, sops: { age: (await ageKeys()).recipient } };
    const project = await rendered({ a: files }, { a: { secrets: "sops" } }, top);
    const { a, "a.secrets": secrets } = unitsOf(project, "argo");
    const [[signal, secret], rest] = [await built(project, secrets), await built(project, a)];
    expect([secrets.spec.source.plugin, a.spec.source.plugin]).toEqual([{ name: "sops" }, undefined]);
    expect(secret.stringData.key).toMatch(/^ENC\[/);
    expect(namesOf(rest)).toEqual(["ConfigMap a.waits", "Deployment a"]);
    expect(rest[0].metadata.namespace).toBe(signal.metadata.name);

    // An earlier version had one Application for the whole unit, which must now hand the Secret over.
    project.edit("rendered/default/argo/application_a.yaml", "overlays/argo.a", "packages/a/main");
    project.edit("rendered/default/packages/a/main/secret_login.yaml", /.*prune: disabled\n/, "");
    await project.ok("render");
    expect(namesOf(await built(project, unitsOf(project, "argo").a))).toContain("Secret login");
  });

  it("applies on the server's side what Go would write too long", async () => {
    const project = await rendered({
      a: manifests(object("ConfigMap", "c", { data: { page: "<v>1</v>".repeat(12_000) } })),
    });
    expect(JSON.stringify(project.object("ConfigMap", "c").metadata)).toContain("ServerSideApply=true");
  });
});

describe("a placeholder", () => {
  it("is left out, and a real value stays", async () => {
    const entry = (name: string, caBundle: string) => ({
      name,
      clientConfig: { caBundle, url: "https://example.com" },
    });
    const webhooks = [entry("blank", "Cg=="), entry("real", "Y2E=")];
    const conversion = { strategy: "Webhook", webhook: { clientConfig: { caBundle: "Cg==" } } };
    const project = await rendered({
      a: manifests(
        object("ValidatingWebhookConfiguration", "own", { webhooks }),
        annotated(object("ValidatingWebhookConfiguration", "injected", { webhooks }), {
          "cert-manager.io/inject-ca-from": "a/ca",
        }),
        { ...crd("Widget"), spec: { ...crd("Widget").spec, preserveUnknownFields: false, conversion } },
        object("ClusterRole", "all", { aggregationRule: {}, rules: [] }),
        object("Service", "web", { spec: { clusterIP: null, ports: [{ port: 80, nodePort: null }] } }),
      ),
    });
    const bundles = (name: string) =>
      project.object("ValidatingWebhookConfiguration", name).webhooks.map((each) => each.clientConfig.caBundle);
    expect([...bundles("own"), ...bundles("injected")]).toEqual([undefined, "Y2E=", undefined, undefined]);
    expect(JSON.stringify(project.objects("default/packages/a/crds"))).not.toMatch(/caBundle|preserveUnknownFields/);
    expect(project.object("ClusterRole", "all")).not.toHaveProperty("rules");
    expect(project.object("Service", "web").spec).toEqual({ ports: [{ port: 80 }] });
  });
});

describe("sync", () => {
  const upstreams = {
    a: manifests(crd("Widget"), deployment("a"), object("Widget", "w")),
    b: manifests(deployment("b")),
  };
  const health = (ready: string) => [{ apiVersion: "example.com/v1", kind: "Widget", ready }];

  it("goes from the top over the cluster to the package, for both engines", async () => {
    const ignore = [{ apiVersion: "apps/v1", kind: "Deployment", paths: "/spec/replicas" }];
    const project = await rendered(
      upstreams,
      { a: { sync: { timeout: "45m", health: health("status.phase=Done"), serviceAccount: "tenant" } } },
      {
        argo: { ...ARGO.argo, impersonation: true },
        sync: { timeout: "7m", interval: "1h", ignore },
        clusters: {
          default: { sync: { interval: "2m" }, packages: { a: {}, b: { sync: { prune: false, wait: false } } } },
        },
      },
    );
    const [flux, argo] = [unitsOf(project, "flux"), unitsOf(project, "argo")];
    expect(flux.a.spec).toMatchObject({
      timeout: "45m",
      interval: "2m",
      serviceAccountName: "tenant",
      ignore: [{ paths: ["/spec/replicas"] }],
    });
    expect(flux["a.resources"].spec.healthCheckExprs[0].current).toBe(
      "has(status.phase) && string(status.phase) == 'Done'",
    );
    expect(flux.b.spec).toMatchObject({ timeout: "7m", prune: false, wait: false });
    expect(argo.a.spec).toMatchObject({ project: "kubegraft.as.tenant", ignoreDifferences: [{ kind: "Deployment" }] });
    expect(argo["kubegraft.as.tenant"].spec.destinationServiceAccounts[0].defaultServiceAccount).toBe("argocd:tenant");
    expect([argo.b.spec.syncPolicy.automated.prune, argo.b.metadata.finalizers]).toEqual([false, undefined]);
    expect(project.read("rendered/default/root/argocd-cm.patch.yaml")).toContain("health.example.com_Widget");
  });

  it("keeps the order through a suspended package", async () => {
    const settings = { a: { sync: { suspend: true }, dependsOn: "c" }, b: { dependsOn: "a" } };
    expect(edges(await rendered({ ...upstreams, c: manifests(deployment("c")) }, settings)).b).toEqual(["b.crds", "c"]);
  });

  it("suspends a package without holding up its dependants", async () => {
    const project = await rendered(upstreams, { a: { sync: { suspend: true } }, b: { dependsOn: "a" } }, ARGO);
    expect([unitsOf(project, "flux").a.spec.suspend, edges(project).b]).toEqual([true, ["b.crds"]]);
    expect(unitsOf(project, "argo").a.spec.syncPolicy.automated).toBeUndefined();
    expect(namesOf(await built(project, unitsOf(project, "argo").b))).toEqual(["Deployment b"]);
  });

  it.each([
    [
      { a: { sync: { serviceAccount: "tenant" } } },
      1,
      /would not apply as the ServiceAccount tenant.*argo\.impersonation/s,
    ],
    [
      { a: { sync: { health: health("condition=A") } }, b: { sync: { health: health("condition=B") } } },
      1,
      /different health rules/,
    ],
    [{ a: { sync: { timeout: 30 } } }, 2, /kubegraft\.yaml:\d+: .*must be a duration/],
    [{ a: { sync: { health: health("status.phase='x'") } } }, 2, /must be condition=TYPE or status\.FIELD=VALUE/],
  ])("stops at %j", async (settings, code, message) => {
    expect(await localProject(upstreams, settings, ARGO).refuses(code, "update")).toMatch(message);
  });
});
