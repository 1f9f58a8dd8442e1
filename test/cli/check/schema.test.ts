import { describe, expect, test } from "vitest";
import { whyNotServed } from "../../../src/check/schema/served.ts";
import { validateObject } from "../../../src/objects/schema/validate.ts";
import { app, findings, lineAt, report } from "../../support/checking.ts";
import { crd, deployment, object } from "../../support/manifests.ts";

// agreement.test.ts compares each kind of fault, and each near miss, with the real API server's verdict.
describe("schema", () => {
  const misspelt = deployment("web", { containers: [{ name: "web", image: "web:1", imagePullPolicey: "Always" }] });

  test("names the line and the nearest field, and only warns of a cluster newer than the table", async () => {
    const project = await app([misspelt], { clusters: { now: {}, next: { kubernetes: "1.99" } } });
    const found = await findings(project, "schema");
    expect(found).toMatchObject([
      {
        severity: "error",
        cluster: "now",
        object: "Deployment/app/web",
        message: "Deployment app/web: spec.template.spec.containers[0].imagePullPolicey is not a known field",
        fix: expect.stringContaining('Did you mean "imagePullPolicy"?'),
      },
      { severity: "warning", cluster: "next" },
    ]);
    expect(lineAt(project, found[0])).toBe("imagePullPolicey: Always");
  });

  test("warns once of a custom resource with no CRD, and not of Flux's own objects", async () => {
    const project = await app([object("Widget", "w", {}, { namespace: "app" })]);
    expect((await report(project)).findings).toMatchObject([
      { rule: "missing-crd", severity: "warning", object: "Widget/app/w" },
    ]);
    await project.ok("check");
  });

  test("holds the Flux Kustomizations and their root to Flux's CRD when a package has it", async () => {
    const schema = { properties: { spec: { type: "object", properties: { path: { type: "string" } } } } };
    const project = await app([crd("Kustomization", { group: "kustomize.toolkit.fluxcd.io", schema })]);
    const faults = (await findings(project, "schema")).filter(({ message }) => message.includes("spec.prune is not"));
    expect(faults).toMatchObject([
      { package: null, object: "Kustomization/flux-system/app.crds" },
      { package: null, place: expect.stringContaining("rendered/default/root/flux.yaml:") },
    ]);
  });

  test.each([
    ["policy/v1beta1", "PodDisruptionBudget", "1.25", "error", /removed in 1.25.*Use policy\/v1,/],
    ["policy/v1beta1", "PodSecurityPolicy", "1.99", "error", /removed in 1.25.*Leave the object out/],
    ["autoscaling/v2", "HorizontalPodAutoscaler", "1.22", "error", /only with 1.23.*Use autoscaling\/v2beta2/],
    ["resource.k8s.io/v1beta1", "DeviceClass", "1.34", "warning", /switches it on/],
    ["apps/v1", "Deploymnet", "1.34", "error", /Did you mean "Deployment"/],
    ["app/v1", "Deployment", "1.34", "error", /Use apps\/v1/],
    ["apps/v2", "Deployment", "1.99", "warning", /has no Deployment in apps\/v2/],
  ])("%s %s is not served by %s", (apiVersion, kind, kubernetes, severity, words) => {
    const verdict = whyNotServed({ apiVersion, kind, metadata: { name: "x" } }, kubernetes);
    expect(verdict?.severity).toBe(severity);
    expect(`${verdict?.message} ${verdict?.fix}`).toMatch(words);
  });

  test("an API passes in the last release that serves it", () => {
    const budget = { apiVersion: "policy/v1beta1", kind: "PodDisruptionBudget", metadata: { name: "x" } };
    expect(whyNotServed(budget, "1.24")).toBeUndefined();
  });

  test("survives a malformed schema, and a pattern that would hang JavaScript's engine", () => {
    const properties = {
      a: { type: "string", pattern: "^(a+)+$" },
      b: { type: "string", pattern: "(" },
      c: { type: 5, properties: "x", required: 7, enum: {} },
    };
    const widget = object("Widget", "w", { a: `${"a".repeat(100)}!`, b: "x", c: {} });
    expect(validateObject(widget, { type: "object", properties })).toMatchObject([{ path: ["a"] }]);
  });
});
