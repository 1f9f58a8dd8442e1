// These tests prove the bed itself, so they sync hand-written folders and render nothing.

import { describe, expect, test } from "vitest";
import { schemalessCrd } from "../../testbed/engines/crds.ts";
import { tempFolder } from "../support/folders.ts";
import { chart, crd, deployment, hook, job, object, stream } from "../support/manifests.ts";
import { TestProject } from "../support/project.ts";
import { exec, tool } from "../support/readers.ts";
import { ENGINES, useBed } from "./support/bed.ts";
import type { Live } from "./support/objects.ts";

const image = (name: string) => ({ containers: [{ name: "main", image: `example.com/${name}:1` }] });
const mounting = (volume: object, name = "app") => ({
  volumes: [{ name: "data", ...volume }],
  containers: [{ ...image(name).containers[0], volumeMounts: [{ name: "data", mountPath: "/data" }] }],
});
const within = (namespace: string, ...objects: Live[]) => [
  object("Namespace", namespace),
  ...objects.map((each) => ({ ...each, metadata: { ...each.metadata, namespace } })),
];
const service = (name: string, spec: object = {}) =>
  object("Service", name, { spec: { selector: { app: name }, ports: [{ port: 443 }], ...spec } });

/** Returns the files of the folder `live`. */
const live = (objects: object[]) => ({
  "live/all.yaml": stream(...objects),
  "live/kustomization.yaml": "resources: [all.yaml]\n",
});

describe.each(ENGINES)("%s", (engine) => {
  const bed = useBed({ engines: [engine] });

  async function install(objects: object[], options = {}) {
    const site = bed.site(new TestProject(undefined, live(objects)), options);
    await site.push();
    await site.bootstrapByHand(engine, "default", "live");
    if (engine === "flux")
      await bed.patch("Kustomization", "kubegraft.root", site.namespaceOf(engine), { spec: { wait: true } });
    return site;
  }

  test.concurrent("syncs a commit and its revert from a subfolder, and then writes nothing", async () => {
    const platform = (level: string) =>
      within(
        "web",
        object("ConfigMap", "settings", { data: { level } }),
        object("PersistentVolumeClaim", "data", {
          spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
        }),
        deployment("web", mounting({ persistentVolumeClaim: { claimName: "data" } })),
        service("web", { type: "LoadBalancer" }),
        job("migrate", mounting({ configMap: { name: "settings" } })),
      );
    const level = async () => (await bed.get("ConfigMap", "settings", "web")).data.level;
    const site = await install(platform("1"), { folder: "teams/platform", stock: true });
    await site.synced();
    expect(bed.runs("web")).toMatchObject([{ job: "migrate", exitCode: 0, configMaps: { settings: { level: "1" } } }]);
    const uids = await bed.uids("web");
    expect(Object.keys(uids)).toEqual(expect.arrayContaining(["Namespace web", "Deployment web/web"]));

    const before = bed.writes("web").length;
    site.project.write(live(platform("2")));
    await site.synced(await site.push());
    expect(await level()).toBe("2");
    expect(bed.writes("web").slice(before)).toContainEqual(
      expect.objectContaining({ account: engine, resource: "configmaps", name: "settings" }),
    );
    await site.synced(await site.revert());
    expect(await level()).toBe("1");

    const [writes, versions] = [bed.writes("web"), await bed.versions("web")];
    await site.reconcileAll();
    expect([bed.writes("web"), await bed.versions("web"), await bed.uids("web")]).toEqual([writes, versions, uids]);
  });

  test.concurrent("says which unit is stuck, and why", async () => {
    const site = await install(within("stuck", deployment("web", mounting({ secret: { secretName: "late" } }))));
    await bed.until(
      async () => (await bed.list("Pod", "stuck"))[0]?.status.containerStatuses?.[0].state.waiting.message,
    );
    await expect(site.synced({ seconds: 1 })).rejects.toThrow(/kubegraft\.root: .*Secret late not found/s);
    await bed.apply(object("Secret", "late", {}, { namespace: "stuck" }));
    await site.synced();
  });

  test.concurrent("decrypts a Secret", async () => {
    const secret = object("Secret", "login", { stringData: { password: "open" } }, { namespace: "default" });
    const plain = tempFolder({ "all.yaml": stream(secret) });
    const flags = ["--age", bed.age.recipient, "--encrypted-regex", "^stringData$", "--mac-only-encrypted"];
    const encrypted = exec(await tool("sops"), ["--encrypt", ...flags, "all.yaml"], plain);
    const site = await install(within("decrypted"));
    const [root] = await site.units();
    const spec = {
      flux: { decryption: { provider: "sops", secretRef: { name: "sops-age" } } },
      argo: { source: { plugin: { name: "sops" } } },
    }[engine];
    await bed.patch(root.object.kind, root.name, site.namespaceOf(engine), { spec });
    site.project.write({ "live/all.yaml": encrypted });
    await site.synced(await site.push());
    expect((await bed.get("Secret", "login", "default")).data).toEqual({ password: btoa("open") });
  });
});

describe("the stand-ins", () => {
  const certManager = ["Certificate", "Issuer"].map((kind) => crd(kind, { group: "cert-manager.io" }));
  const gadgets = { apiVersion: "example.com/v1", kind: "Gadget", plural: "gadgets", namespaced: true };
  const bed = useBed({
    objects: certManager as Live[],
    operatorSecrets: ["operated/key"],
    operatorStatuses: [{ resource: gadgets, status: { phase: "Ready" } }],
  });
  const isReady = ({ status }: Live) =>
    status.conditions?.some(({ type, status }) => type === "Ready" && status === "True");

  test("run Helm's hooks in order, and fail an image that says so", async () => {
    const hooks = (last: string) =>
      tempFolder(
        chart({
          "all.yaml": stream(
            hook(job("first", image("slow")), "pre-install", 1),
            hook(job("second", image(last), { backoffLimit: 0 }), "pre-install,pre-upgrade", 2),
            deployment("web"),
          ),
        }),
      );
    await bed.helm("install", "web", hooks("app"), "--namespace=helm", "--create-namespace", "--wait");
    await expect(bed.helm("upgrade", "web", hooks("fail"), "--namespace=helm")).rejects.toThrow("pre-upgrade");
    const runs = bed.runs("helm");
    expect(runs.map(({ job, exitCode }) => `${job} ${exitCode}`)).toEqual(["first 0", "second 0", "second 1"]);
    expect(runs[0].ended).toBeLessThan(runs[1].started);
    expect(runs[1].jobUid).not.toBe(runs[2].jobUid);
  });

  test("address an Ingress only once a controller runs", async () => {
    const spec = { defaultBackend: { service: { name: "web", port: { number: 80 } } } };
    await bed.apply(...within("edge", object("Ingress", "web", { spec }), service("web", { type: "LoadBalancer" })));
    const addressOf = async (kind: string) => (await bed.get(kind, "web", "edge")).status.loadBalancer.ingress;
    await bed.until(() => addressOf("Service"));
    expect(await addressOf("Ingress")).toBeUndefined();
    const controller: Live = deployment("controller");
    controller.spec.template.metadata.labels["stand-in"] = "ingress";
    await bed.apply(...within("edge", controller));
    await bed.until(() => addressOf("Ingress"));
  });

  test("answer webhooks and APIServices while their Service has a ready pod", async () => {
    const clientConfig = { service: { namespace: "hooks", name: "hook" } };
    const webhook = {
      name: "widgets.example.com",
      clientConfig,
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      rules: [{ apiGroups: ["example.com"], apiVersions: ["*"], operations: ["CREATE"], resources: ["widgets"] }],
    };
    const widgets: Live = crd("Widget", { versions: ["v1", "v2"] });
    widgets.spec.conversion = { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } };
    const api = { ...clientConfig, group: "metrics.example.com", version: "v1" };
    const annotations = { "cert-manager.io/inject-ca-from": "hooks/hook" };
    await bed.apply(
      ...within(
        "hooks",
        service("hook"),
        deployment("hook", mounting({ secret: { secretName: "tls" } })),
        object("Issuer", "own"),
        object("Certificate", "hook", { spec: { secretName: "tls", issuerRef: { name: "own" } } }),
      ),
      widgets,
      object("ValidatingWebhookConfiguration", "hook", { webhooks: [webhook] }, { annotations }),
      {
        ...object("APIService", "v1.metrics.example.com"),
        apiVersion: "apiregistration.k8s.io/v1",
        spec: { ...api, groupPriorityMinimum: 1, versionPriority: 1 },
      },
    );
    await bed.until(async () => isReady(await bed.get("Certificate", "hook", "hooks")));
    await bed.until(
      async () => (await bed.get("APIService", "v1.metrics.example.com")).status.conditions[0].status === "True",
    );
    const create = (name: string) => bed.apply({ ...object("Widget", name), apiVersion: "example.com/v2" });
    await bed.until(() => create("admitted").then(() => true));
    const { metadata } = await bed.get("ValidatingWebhookConfiguration", "hook");
    expect(metadata.managedFields.map(({ manager }) => manager)).toContain("stand-in-cert-manager");

    await bed.delete("Deployment", "hook", "hooks");
    await bed.until(async () => (await bed.list("Pod", "hooks")).length === 0);
    await expect(create("refused")).rejects.toThrow("no ready pod");
    await bed.delete("APIService", "v1.metrics.example.com");
  });

  test("write what the test says an operator would", async () => {
    await bed.apply(
      schemalessCrd("example.com", "Gadget", "gadgets"),
      ...within("operated", deployment("operator"), { ...object("Gadget", "one"), apiVersion: gadgets.apiVersion }),
    );
    await bed.until(() => bed.exists("Secret", "key", "operated"));
    await bed.until(async () => (await bed.get("Gadget", "one", "operated")).status.phase === "Ready");
  });

  test("start and finish nothing on a dead node", async () => {
    const pod = (name: string) => object("Pod", name, { spec: { ...image("app"), nodeName: "node-2" } });
    const get = (name: string) => bed.get("Pod", name, "dead");
    await bed.apply(object("Namespace", "dead"));
    await bed.until(() => bed.exists("ServiceAccount", "default", "dead"));
    await bed.apply(...within("dead", pod("old"), pod("deleted")));
    await bed.until(async () => (await bed.list("Pod", "dead")).every(isReady));

    await bed.killNode("node-2");
    await bed.delete("Pod", "deleted", "dead");
    await bed.apply(...within("dead", pod("new"), job("elsewhere")));
    await bed.until(async () => (await bed.get("Job", "elsewhere", "dead")).status.succeeded);
    expect(isReady(await get("old"))).toBe(false);
    expect((await get("new")).status.phase).toBe("Pending");
    expect(await get("deleted")).toBeDefined();

    await bed.reviveNode("node-2");
    await bed.until(async () => isReady(await get("old")) && isReady(await get("new")) && !(await get("deleted")));
  });
});
