import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { beforeAll, describe, expect, test } from "vitest";
import type { CheckReport } from "../../src/check/check.ts";
import { ageKeys } from "../support/age.ts";
import {
  app,
  fileOf,
  lineAt,
  moveToUnit,
  objectCount,
  only,
  rendered,
  serverReport,
  withServers,
} from "../support/checking.ts";
import { chart, crd, dataTemplate, deployment, hook, job, manifests, object, stream } from "../support/manifests.ts";
import { describeShared, shared } from "../support/shared.ts";

const ADMISSION = "admissionregistration.k8s.io/v1";
const everything = [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"] }];
const typed = (apiVersion: string, ...rest: Parameters<typeof object>) => ({ ...object(...rest), apiVersion });
const service = (name: string, spec: object) => object("Service", name, { spec: { ports: [{ port: 80 }], ...spec } });
const nodePort = (name: string, port: number) =>
  service(name, { type: "NodePort", ports: [{ port: 80, nodePort: port }] });

/** Objects that would stop a bare API server, or have it call `port`. */
function obstacles(port: number) {
  const url = `https://127.0.0.1:${port}/`;
  const webhook = { name: "a.example.com", clientConfig: { url }, rules: everything, admissionReviewVersions: ["v1"] };
  const converted = (kind: string, clientConfig: object) => {
    const definition = crd(kind, { versions: ["v2", "v1"] });
    definition.spec.conversion = { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } };
    return definition;
  };
  const aggregated = (name: string) =>
    typed("apiregistration.k8s.io/v1", "APIService", name, {
      spec: {
        group: "metrics.example.com",
        version: "v1",
        service: { namespace: "app", name: "outside", port },
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 1,
        versionPriority: 1,
      },
    });
  return [
    typed(ADMISSION, "MutatingWebhookConfiguration", "all", { webhooks: [{ ...webhook, sideEffects: "None" }] }),
    object("ValidatingWebhookConfiguration", "bad", { webhooks: [{ ...webhook, sideEffects: "Many" }] }),
    typed(ADMISSION, "ValidatingAdmissionPolicy", "deny", {
      spec: { matchConstraints: { resourceRules: everything }, validations: [{ expression: "false" }] },
    }),
    typed(ADMISSION, "ValidatingAdmissionPolicyBinding", "deny", {
      spec: { policyName: "deny", validationActions: ["Deny"] },
    }),
    converted("Widget", { url }),
    converted("Gadget", { url: url.replace("https", "http") }),
    service("outside", { type: "ExternalName", externalName: "localhost" }),
    aggregated("v1.metrics.example.com"),
    aggregated("misnamed"),
  ];
}

describe("check --server", () => {
  let result: CheckReport & { notices: { message: string }[] };
  let printed: string;
  let calls = 0;
  const about = (name: string) => only("server", result).filter(({ object }) => object?.endsWith(name));

  beforeAll(async () => {
    const listener = createServer((socket) => socket.destroy(void calls++)).listen(0, "127.0.0.1");
    await once(listener, "listening");
    const objects = [
      ...obstacles((listener.address() as AddressInfo).port),
      object("Widget", "unconverted"),
      object("Pod", "privileged", { spec: { hostPID: true, containers: [{ name: "a", image: "a:1" }] } }),
      service("fixed-ip", { clusterIP: "172.20.0.10" }),
      service("ipv6", { ipFamilies: ["IPv6"] }),
      service("bad-ip", { clusterIP: "ten" }),
      nodePort("low-port", 443),
      nodePort("clash-a", 30080),
      nodePort("clash-b", 30080),
      object("ConfigMap", "elsewhere", {}, { namespace: "given" }),
      object("ConfigMap", "beside-flux", {}, { namespace: "flux-system" }),
      object("Certificate", "no-crd", {}, { namespace: "app" }),
      typed("batch/v1beta1", "CronJob", "of-its-time"),
      object("Secret", "number", { stringData: { pin: 73914628 } }),
      object("Secret", "not-base64", { data: { word: "hunter2!" } }),
      object("Secret", "registry", {
        type: "kubernetes.io/dockerconfigjson",
        stringData: { ".dockerconfigjson": "hunter2" },
      }),
    ];
    const project = await rendered(
      { app: manifests(...objects) },
      { app: { namespaceLabels: { "pod-security.kubernetes.io/enforce": "restricted" } } },
      { externalNamespaces: ["given"], kubernetes: "1.24" },
    );
    await withServers(project);
    const { stdout, stderr } = await project.exits(1, "check", "--server", "--github", "--format", "json");
    listener.close();
    [result, printed] = [JSON.parse(stdout), stdout + stderr];
  });

  test("is blocked by no webhook, policy or address, yet validates them all", () => {
    const errors = only("server", result).filter(({ severity }) => severity === "error");
    expect(errors.map(({ object }) => object?.replace(/clash-./, "clash")).sort()).toEqual([
      "APIService/misnamed",
      "CustomResourceDefinition/gadgets.example.com",
      "Secret/app/not-base64",
      "Secret/app/number",
      "Secret/app/registry",
      "Service/app/bad-ip",
      "Service/app/clash",
      "ValidatingWebhookConfiguration/bad",
    ]);
  });

  test("never has the server call an address from the tree", () => expect(calls).toBe(0));

  test("names a Secret's faulty field, and never its value", () => {
    expect(about("/number")[0].message).toContain("stringData.pin");
    expect(about("/not-base64")[0].message).toContain("illegal base64");
    expect(about("/registry")[0].message).toContain(".dockerconfigjson");
    expect(printed).not.toMatch(/73914628|hunter2/);
  });

  test("reports an object with no CRD once", () => {
    expect(result.findings.filter(({ object }) => object?.endsWith("/no-crd"))).toMatchObject([
      { rule: "missing-crd" },
    ]);
  });

  test("says that the server is of another release, and only warns of an API that the cluster has", () => {
    expect(result.notices[0].message).toMatch(/runs Kubernetes 1.24, and is tried on a 1.\d+ API server/);
    expect(about("/of-its-time")).toMatchObject([{ severity: "warning" }]);
  });

  test("applies in sync order, and finds what no schema can", async () => {
    const mismatched = deployment("web");
    mismatched.spec.selector.matchLabels = { app: "other" };
    const project = await app([crd("Widget"), object("Widget", "w"), mismatched, hook(job("after"), "post-install")]);
    moveToUnit(project, fileOf(project, /widgets.example.com/), "post");
    const found = only("server", await serverReport(project));
    expect(found).toMatchObject([
      { object: "Deployment/app/web", message: expect.stringContaining("does not match template") },
      { object: "Widget/app/w", message: expect.stringContaining("does not serve Widget") },
    ]);
    expect(lineAt(project, found[0])).toBe("labels:");
  });
});

describeShared("the Flux and Argo CD objects", () => {
  const crds = ["application-crd.yaml", "appproject-crd.yaml", "kustomize.toolkit.fluxcd.io_kustomizations.yaml"];
  const engines = Object.fromEntries(crds.map((name) => [name, readFileSync(shared("crds", name), "utf8")]));

  test("have no finding in a hand-over, under every sync setting, or beside a suspended package", async () => {
    const sync = {
      serviceAccount: "deployer",
      health: [{ apiVersion: "example.com/v1", kind: "Widget", ready: "condition=Ready" }],
      ignore: [{ apiVersion: "example.com/v1", kind: "Widget", paths: "/spec/size" }],
    };
    const project = await rendered(
      {
        engines,
        app: manifests(object("Widget", "w")),
        paused: manifests(crd("Widget")),
        operator: manifests(crd("Gadget"), deployment("operator"), object("Widget", "g", { kind: "Gadget" })),
      },
      { app: { sync }, paused: { sync: { suspend: true } } },
      { argo: { repo: "https://git.example.com/platform.git", impersonation: true } },
    );
    project.reconfigure(({ packages }) => {
      packages.web = { ...packages.app, namespace: "app" };
      delete packages.app;
      delete packages.operator;
    });
    await project.ok("update");
    const written = Object.keys(project.files("rendered/default")).join();
    for (const part of ["argocd-cm.patch.yaml", "appproject_", "operator.removal", "flux.app/moved.yaml"])
      expect(written).toContain(part);
    const { findings, notices } = await serverReport(project);
    const count = objectCount(project, "default");
    expect(findings).toEqual([]);
    expect(notices).toMatchObject([{ message: expect.stringContaining(`accepted ${count} of ${count} objects`) }]);

    project.reconfigure((config) => {
      delete config.argo;
    });
    await project.ok("render");
    expect(project.objects("default/argo")).not.toEqual([]);
    expect((await serverReport(project)).findings).toEqual([]);
  });

  test("pass strict validation against the real CRDs", async () => {
    const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const shop = chart({
      "secret.yaml": dataTemplate("Secret", "password", { password: "x{{ randAlphaNum 20 }}" }),
      "rest.yaml": stream(
        deployment("web"),
        object("PersistentVolumeClaim", "idle", { spec: claim }),
        hook(job("first"), "pre-install", 1),
        hook(job("second"), "pre-install", 2),
        hook(job("last"), "post-upgrade"),
      ),
    });
    const { recipient: age } = await ageKeys();
    const project = await rendered(
      { engines, shop },
      { shop: { secrets: "sops", dependsOn: "engines" } },
      {
        sops: { age },
        argo: { repo: "https://git.example.com/platform.git", plugin: "sops" },
        clusters: { edge: { argoDestination: "edge" }, home: {} },
      },
    );
    const written = Object.values(project.files("rendered")).join("");
    for (const part of ["healthCheckExprs:", "provider: sops", "plugin:\n", "name: edge", "shop.pre.2", "ENC["])
      expect(written).toContain(part);

    const { findings, notices } = await serverReport(project);
    expect(findings).toEqual([]);
    const count = objectCount(project, "home");
    expect(notices.map(({ message }) => message)).toEqual(
      ["edge", "home"].map((name) => `cluster ${name}: the API server accepted ${count} of ${count} objects`),
    );
  });
});
