import { describe, expect, it } from "vitest";
import { whyLeftOut } from "../../../src/gitops/hooks.ts";
import { annotated, chart, crd, deployment, hook, job, manifests, object, stream } from "../../support/manifests.ts";
import { localProject } from "../../support/project.ts";
import { edges, layout, rendered } from "../../support/wiring.ts";

const FLUX = "kustomize.toolkit.fluxcd.io";
const OPTIONS = "argocd.argoproj.io/sync-options";

const mounting = (secretName: string) => ({ volumes: [{ name: "tls", secret: { secretName } }] });
const certificate = (name: string) =>
  object("Certificate", name, { spec: { secretName: name, issuerRef: { name: "ca" } } });
const webhook = (apiGroups: string[], resources: string[]) =>
  object("ValidatingWebhookConfiguration", "guard", {
    webhooks: [{ name: "guard.example.com", rules: [{ apiGroups, resources, operations: ["CREATE"] }] }],
  });

describe("sync units", () => {
  it("hold what the design says, and follow one another", async () => {
    const project = await rendered({
      a: manifests(
        crd("Widget"),
        hook(job("before"), "pre-install"),
        deployment("web", mounting("tls")),
        certificate("tls"),
        object("Issuer", "ca"),
        webhook(["networking.k8s.io", "cert-manager.io"], ["*"]),
        object("Widget", "w"),
        object("Ingress", "i"),
        hook(job("after"), "post-install"),
      ),
    });
    expect(layout(project)).toEqual({
      crds: ["CustomResourceDefinition widgets.example.com", "Namespace a"],
      pre: ["Job before"],
      main: ["Certificate tls", "Deployment web", "Issuer ca", "ValidatingWebhookConfiguration guard"],
      resources: ["Ingress i", "Widget w"],
      post: ["Job after"],
    });
    expect(edges(project)).toEqual({
      "a.crds": [],
      "a.pre": ["a.crds"],
      a: ["a.pre"],
      "a.resources": ["a"],
      "a.post": ["a.resources"],
    });
    for (const { metadata, spec } of project.objects("default/flux")) {
      expect(spec).toMatchObject({
        prune: metadata.name !== "a.crds",
        timeout: expect.any(String),
      });
      expect(spec).not.toHaveProperty("force");
    }
  });

  it("give a hook the account, rights and settings that it would find missing on a first install", async () => {
    const binding = object("RoleBinding", "b", {
      roleRef: { kind: "Role", name: "r" },
      subjects: [{ kind: "ServiceAccount", name: "sa" }],
    });
    const containers = [
      {
        name: "main",
        envFrom: [{ configMapRef: { name: "needed" } }, { configMapRef: { name: "optional", optional: true } }],
      },
    ];
    const migrate = hook(job("migrate", { serviceAccountName: "sa", containers }), "pre-install,pre-upgrade");
    const project = await rendered({
      a: manifests(
        migrate,
        object("ServiceAccount", "sa"),
        binding,
        object("Role", "r"),
        object("ConfigMap", "needed"),
        object("ConfigMap", "optional"),
      ),
    });
    expect(layout(project)).toMatchObject({
      pre: ["ConfigMap needed", "Job migrate", "Role r", "RoleBinding b", "ServiceAccount sa"],
      main: ["ConfigMap optional"],
    });
  });

  it("leave a binding where the user put it, though its account moves", async () => {
    const binding = object("RoleBinding", "b", {
      metadata: { name: "b", annotations: { "kubegraft.dev/unit": "main" } },
      subjects: [{ kind: "ServiceAccount", name: "sa" }],
    });
    const migrate = hook(job("migrate", { serviceAccountName: "sa" }), "pre-install");
    const project = await rendered({ a: manifests(migrate, object("ServiceAccount", "sa"), binding) });
    expect(layout(project)).toMatchObject({ pre: ["Job migrate", "ServiceAccount sa"], main: ["RoleBinding b"] });
  });

  it("run hooks in the order of their weights", async () => {
    const hooks = [
      hook(job("third"), "pre-install", 10),
      hook(job("first"), "pre-install", -1),
      hook(job("second"), "pre-install", 2),
      hook(object("Secret", "s"), "pre-install", 5),
    ];
    const project = await rendered({ a: manifests(...hooks, deployment("web")) });
    expect(layout(project)).toMatchObject({
      pre: ["Job first", "Secret s"],
      "pre.2": ["Job second"],
      "pre.3": ["Job third"],
    });
    expect(edges(project)).toMatchObject({ "a.pre.2": ["a.pre"], "a.pre.3": ["a.pre.2"], a: ["a.pre.3"] });
  });

  it("keep an object over an upgrade that would move it, unless it must move", async () => {
    const project = await rendered({
      a: manifests(hook(object("Secret", "s"), "pre-install"), object("Ingress", "i"), object("Secret", "tls")),
    });
    project.replace(
      "upstream/a",
      manifests(
        object("Secret", "s"),
        object("Ingress", "i"),
        webhook(["*"], ["ingresses"]),
        object("Secret", "tls"),
        hook(job("j", mounting("tls")), "pre-install"),
      ),
    );
    await project.ok("update");
    expect(layout(project)).toMatchObject({
      pre: ["Job j", "Secret s", "Secret tls"],
      main: ["Ingress i", "ValidatingWebhookConfiguration guard"],
    });
  });
});

describe("objects", () => {
  it("lose test, delete and rollback hooks, with a notice", async () => {
    const hooks = ["test", "pre-delete", "post-rollback", "test,post-install"].map((events, index) =>
      hook(job(`j${index}`), events),
    );
    const project = await rendered({ a: chart({ "hooks.yaml": stream(...hooks) }) });
    expect(layout(project)).toEqual({ crds: ["Namespace a"], post: ["Job j3"] });
    for (const name of ["j0", "j1", "j2"]) expect(project.stderr).toMatch(new RegExp(`left out .*Job a/${name}`));
  });

  it("leave out what kustomize takes for local configuration", () => {
    const marked = (value: string) => annotated(job("j"), { "config.kubernetes.io/local-config": value });
    expect(["true", "True", "", "false"].filter((value) => !whyLeftOut(marked(value), []))).toEqual(["false"]);
  });

  it("treat Argo CD's hooks as Helm's", async () => {
    const hooks = ["PreSync", "Sync", "PostSync", "PostDelete"].map((phase) =>
      annotated(job(phase.toLowerCase()), { "argocd.argoproj.io/hook": phase }),
    );
    const project = await rendered({ a: manifests(...hooks) });
    expect(layout(project)).toEqual({
      crds: ["Namespace a"],
      pre: ["Job presync"],
      main: ["Job sync"],
      post: ["Job postsync"],
    });
    expect(JSON.stringify(project.objects())).not.toContain("argoproj.io/hook");
  });

  it("are forced only if they are Jobs, which lose their time to live", async () => {
    const project = await rendered({
      a: manifests(job("j", {}, { ttlSecondsAfterFinished: 30 }), deployment("web")),
    });
    expect(project.object("Job", "j").metadata.annotations).toEqual({
      [`${FLUX}/force`]: "enabled",
      [OPTIONS]: "Force=true",
    });
    expect(project.object("Job", "j").spec).not.toHaveProperty("ttlSecondsAfterFinished");
    expect(project.object("Deployment", "web").metadata.annotations).toBeUndefined();
  });

  it("are never pruned or recreated if they hold state, and an unmounted claim blocks nothing", async () => {
    const kept = annotated(object("Secret", "kept"), { "helm.sh/resource-policy": "keep" });
    const user = deployment("web", { volumes: [{ name: "d", persistentVolumeClaim: { claimName: "data" } }] });
    const project = await rendered({
      a: manifests(crd("Widget"), kept, user, hook(object("PersistentVolumeClaim", "data"), "pre-install")),
    });
    for (const each of project.objects().filter(({ kind }) => kind !== "Deployment")) {
      expect(each.metadata.annotations).toMatchObject({
        [`${FLUX}/prune`]: "disabled",
        [OPTIONS]: "Prune=false,Delete=false",
      });
      expect(each.metadata.annotations).not.toHaveProperty(["helm.sh/hook"]);
    }
    expect(layout(project).pre).toEqual(["PersistentVolumeClaim data"]);
    expect(
      project
        .objects("default/flux")
        .filter(({ spec }) => spec.healthCheckExprs)
        .map(({ metadata }) => metadata.name),
    ).toEqual(["a.pre"]);
  });

  it("use server-side apply if they are large, beside the options that they had", async () => {
    const large = annotated(crd("Widget", { schema: { description: "x".repeat(300_000) } }), {
      [OPTIONS]: "Prune=confirm",
    });
    const project = await rendered({ a: manifests(large) });
    expect(project.objects()[0].metadata.annotations[OPTIONS]).toBe("Prune=confirm,Delete=false,ServerSideApply=true");
  });

  it("are shielded from Flux's substitution", async () => {
    const data = { dashboard: `{"uid": "$\{SOURCE}"}` };
    const project = await rendered({ a: manifests(object("ConfigMap", "c", { data })) });
    expect(project.object("ConfigMap", "c")).toMatchObject({
      data,
      metadata: { annotations: { [`${FLUX}/substitute`]: "disabled" } },
    });
  });
});

describe("between packages", () => {
  it("a declared dependency waits for the other's last unit, yet both may use each other's kinds", async () => {
    const gadget = { ...object("Widget", "g"), kind: "Gadget" };
    const project = await rendered(
      {
        a: manifests(crd("Widget"), gadget, hook(job("j"), "post-install")),
        b: manifests(crd("Gadget"), object("Widget", "w")),
      },
      { b: { dependsOn: ["a"] } },
    );
    expect(edges(project)).toEqual({
      "a.crds": [],
      a: ["a.crds", "b.crds"],
      "a.post": ["a"],
      "b.crds": [],
      b: ["a.post", "b.crds"],
    });
    expect(project.stderr).toBe("");
  });

  it("a Certificate waits for the controller that issues it, and a contrary dependsOn is a deadlock", async () => {
    const upstreams = {
      issuer: manifests(crd("Certificate", { group: "cert-manager.io" }), deployment("controller")),
      a: manifests(certificate("tls"), deployment("web", mounting("tls"))),
    };
    expect(edges(await rendered(upstreams)).a).toContain("issuer");
    expect((await rendered(upstreams, { issuer: { dependsOn: ["a"] } })).stderr).toMatch(
      /first sync cannot finish: Certificate a\/tls in unit a waits for the controller/,
    );
  });

  it("a network plugin can run before the issuer that its Certificate needs", async () => {
    const late = annotated(certificate("tls"), { "kubegraft.dev/unit": "resources" });
    const project = await rendered(
      {
        issuer: manifests(crd("Certificate", { group: "cert-manager.io" }), deployment("controller")),
        cni: manifests(late, deployment("agent")),
      },
      { issuer: { dependsOn: ["cni"] } },
    );
    expect(edges(project)).toMatchObject({
      issuer: ["cni", "issuer.crds"],
      "cni.resources": expect.arrayContaining(["issuer"]),
    });
    expect(project.stderr).toBe("");
  });

  it("a namespace stays while a package that is not being rendered uses it", async () => {
    const project = await rendered(
      { a: manifests(deployment("a")), b: manifests(deployment("b")) },
      { b: { namespace: "a" } },
    );
    project.reconfigure((config) => Object.assign(config.packages.a, { namespace: "moved" }));
    await project.ok("render", "a");
    expect(layout(project).crds).toEqual(["Namespace a", "Namespace moved"]);
  });

  it("a missing namespace gets one owner, who keeps it, and its users wait for it", async () => {
    const inNamespace = (name: string, namespace: string) => object("ConfigMap", name, {}, { namespace });
    const project = await rendered(
      {
        b: manifests(inNamespace("b", "shared"), inNamespace("x", "kube-system"), inNamespace("z", "theirs")),
        a: manifests(object("ClusterRole", "r")),
      },
      { a: { namespace: "shared", namespaceLabels: { team: "blue" } } },
      { externalNamespaces: ["theirs"] },
    );
    project.replace("upstream/a", manifests(object("ConfigMap", "a")));
    await project.ok("update");
    expect(layout(project, "b").crds).toEqual(["Namespace shared"]);
    expect(project.object("Namespace", "shared").metadata.labels).toEqual({ team: "blue" });
    expect(edges(project).a).toEqual(["b.crds"]);
  });

  it.each([
    [{ a: { dependsOn: ["b"] }, b: { dependsOn: ["a"] } }, /kubegraft\.yaml:\d+: dependsOn has a cycle: a -> b -> a/],
    [{ a: { dependsOn: ["bb"] } }, /kubegraft\.yaml:5: a depends on "bb".*\n.*Did you mean "b"/],
  ])("a cycle or an unknown name is an error", async (settings, message) => {
    expect(await localProject({ a: {}, b: {} }, settings).refuses(2, "update")).toMatch(message);
  });

  it("no package may take the name of Flux's own Kustomization", async () => {
    expect(await localProject({ "flux-system": {} }).refuses(2, "update")).toContain("flux bootstrap");
  });
});
