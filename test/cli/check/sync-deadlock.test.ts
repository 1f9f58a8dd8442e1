import { describe, expect, test } from "vitest";
import { app, fileOf, findings, moveToUnit, rendered } from "../../support/checking.ts";
import { crd, deployment, hook, job, manifests, object } from "../../support/manifests.ts";

const certificate = object("Certificate", "tls", { spec: { secretName: "tls" } }, { namespace: "app" });
const mounting = (optional: boolean) =>
  deployment("web", { volumes: [{ name: "tls", secret: { secretName: "tls", optional } }] });
const flux = (unit: string) => `rendered/default/flux/kustomization_${unit}.yaml`;

describe("sync-deadlock", () => {
  test.each([
    [false, [{ severity: "error", message: expect.stringMatching(/web: .*Secret app\/tls.*later unit app.post/) }]],
    [true, []],
  ])("a Certificate that syncs after the pods that mount it (optional: %s)", async (optional, expected) => {
    const project = await app([mounting(optional), certificate, hook(job("after"), "post-install")]);
    expect(await findings(project, "sync-deadlock")).toEqual([]);
    moveToUnit(project, fileOf(project, /certificate/), "post");
    expect(await findings(project, "sync-deadlock")).toMatchObject(expected);
  });

  test("catches a dependsOn that points the wrong way, in a tree that is up to date", async () => {
    const upstreams = { app: manifests(mounting(false)), secrets: manifests(certificate) };
    const project = await rendered(upstreams, { secrets: { dependsOn: "app" } });
    expect(await findings(project, "sync-deadlock")).toMatchObject([
      { package: "app", fix: expect.stringContaining("puts secrets after app") },
    ]);
  });

  test("lets a package need what a suspended one brings or waited for, and nothing else", async () => {
    const upstreams = {
      app: manifests(object("Widget", "w"), object("Widget", "g", { kind: "Gadget" })),
      paused: manifests(crd("Widget"), deployment("operator")),
      base: manifests(crd("Gadget"), deployment("operator")),
    };
    const project = await rendered(upstreams, {
      app: { dependsOn: "paused" },
      paused: { dependsOn: "base", sync: { suspend: true } },
    });
    expect(project.read(flux("app"))).not.toContain("paused");
    expect(await findings(project, "sync-deadlock")).toEqual([]);
    for (const unit of ["app", "paused"])
      project.write({ [flux(unit)]: project.read(flux(unit)).replace(/ +- name: base\S*\n/g, "") });
    expect(await findings(project, "sync-deadlock")).toMatchObject([
      { severity: "warning", message: expect.stringContaining("sync after base.crds") },
    ]);
  });

  test("judges the edges on disk: missing, unknown and cyclic ones", async () => {
    const project = await rendered({ app: manifests(object("Widget", "w")), kinds: manifests(crd("Widget")) });
    project.edit(flux("app"), "name: kinds.crds", "name: kinds.crd");
    expect(await findings(project, "sync-deadlock")).toMatchObject([
      { severity: "error", object: "Kustomization/flux-system/app", fix: expect.stringContaining('"kinds.crds"?') },
      { severity: "warning", message: expect.stringContaining("nothing makes its unit app sync after kinds.crds") },
    ]);

    await project.ok("render");
    project.edit(flux("kinds.crds"), "name: kubegraft.root", "name: app");
    expect(await findings(project, "sync-deadlock")).toMatchObject([
      { severity: "error", message: expect.stringContaining("cycle through app, kinds.crds") },
    ]);
  });
});
