import { beforeAll, describe, expect, test } from "vitest";
import type { CheckReport } from "../../../src/check/check.ts";
import { app, only, serverReport } from "../../support/checking.ts";
import { crd, deployment, object } from "../../support/manifests.ts";

const text = { type: "string" };
const PRESERVE = "x-kubernetes-preserve-unknown-fields";
const properties = {
  size: { type: "integer", minimum: 1 },
  ratio: { type: "number", maximum: 1, exclusiveMaximum: true },
  mode: { type: "string", enum: ["fast", "slow"], default: "fast" },
  slug: { type: "string", pattern: "(?i)^[[:alpha:]]+$", maxLength: 4 },
  note: { type: "string", nullable: true },
  port: { "x-kubernetes-int-or-string": true },
  tags: { type: "array", items: text, maxItems: 2, "x-kubernetes-list-type": "set" },
  labels: { type: "object", additionalProperties: text },
  bare: { type: "object" },
  free: { type: "object", [PRESERVE]: true, properties: { fixed: { type: "object", properties: { a: text } } } },
  inner: { type: "object", "x-kubernetes-embedded-resource": true, [PRESERVE]: true },
};
const status = { type: "object", required: ["phase"], properties: { phase: text } };
const definition = crd("Widget", {
  versions: ["v1", "v0"],
  schema: {
    [PRESERVE]: undefined,
    properties: { spec: { type: "object", required: ["size", "mode"], properties }, status },
  },
});
Object.assign(definition.spec.versions[0], { subresources: { status: {} } });
definition.spec.versions[1].served = false;

const widget = (spec: object, top: object = {}) => object("Widget", "", { spec: { size: 1, ...spec }, ...top });
const container = (fields: object) => deployment("x", { containers: [{ name: "a", image: "a:1", ...fields }] });
const configMap = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } };

const VALID = {
  "a numeric and a named port": container({
    livenessProbe: { httpGet: { port: "http" } },
    readinessProbe: { httpGet: { port: 80 } },
  }),
  "quantities of every form": container({ resources: { limits: { cpu: 0.5, memory: "1e9", "a.io/b": 1 } } }),
  "nulls in a built-in kind": container({ env: null, resources: { limits: null }, workingDir: null }),
  "one port on two protocols": container({ ports: [{ containerPort: 53 }, { containerPort: 53, protocol: "UDP" }] }),
  "a header with no value": container({ readinessProbe: { httpGet: { port: 80, httpHeaders: [{ name: "A" }] } } }),
  "a roleRef with no apiGroup": object("RoleBinding", "", { roleRef: { kind: "Role", name: "a" } }),
  "a raw extension": { ...object("ControllerRevision", "", { data: { any: [1] } }), apiVersion: "apps/v1" },
  "a required field left to its default": widget({}),
  "a null with a default": widget({ mode: null }),
  "a nullable null": widget({ note: null }),
  "an integer beyond a double": widget({ size: 2n ** 60n + 1n }),
  "a whole number for a number": widget({ ratio: 0 }),
  "a pattern in RE2's syntax": widget({ slug: "aB" }),
  "text for int-or-string": widget({ port: "http" }),
  "preserved unknown fields": widget({ free: { any: { thing: 1 } } }),
  "fields of a map with no schema": widget({ bare: { any: 1 } }),
  "an unknown field below a preserving one": widget({ free: { fixed: { b: "x" } } }),
  "an embedded resource": widget({ inner: { ...configMap, data: {} } }),
  "an incomplete status": widget({}, { status: {} }),
};

const INVALID = {
  "an unknown field": container({ imagePullPolicey: "Always" }),
  "a number for text": container({ env: [{ name: "A", value: 1 }] }),
  "text for a number": container({ ports: [{ containerPort: "80" }] }),
  "a map for a list": container({ args: { a: "b" } }),
  "a bad quantity": container({ resources: { limits: { memory: "1GB" } } }),
  "a missing field": container({ volumeMounts: [{ name: "a" }] }),
  "a null for a required field": container({ name: null }),
  "a repeated variable": container({ env: [{ name: "A" }, { name: "A" }] }),
  "a port repeated by its default": container({ ports: [{ containerPort: 1 }, { containerPort: 1, protocol: "TCP" }] }),
  "a removed API": { ...object("PodDisruptionBudget", ""), apiVersion: "policy/v1beta1" },
  "an unknown custom field": widget({ sise: 1 }),
  "an unknown top-level field": widget({}, { spek: {} }),
  "an unknown metadata field": widget({}, { metadata: { lables: {} } }),
  "an unknown status field": widget({}, { status: { fase: "a" } }),
  "a missing custom field": widget({ size: undefined }),
  "a null that is not nullable": widget({ slug: null }),
  "a fraction for an integer": widget({ size: 1.5 }),
  "a value under the minimum": widget({ size: 0 }),
  "a value on an exclusive maximum": widget({ ratio: 1 }),
  "a value outside the enum": widget({ mode: "auto" }),
  "text off the pattern": widget({ slug: "a1" }),
  "text too long": widget({ slug: "abcde" }),
  "a list too long": widget({ tags: ["a", "b", "c"] }),
  "a repeat in a set": widget({ tags: ["a", "a"] }),
  "a boolean for int-or-string": widget({ port: true }),
  "a mistyped map value": widget({ labels: { a: 1 } }),
  "a mistyped field below a preserving one": widget({ free: { fixed: { a: 1 } } }),
  "an embedded resource with no kind": widget({ inner: { ...configMap, kind: undefined } }),
  "an unserved version": widget({}, { apiVersion: "example.com/v0" }),
};

const nameOf = (claim: string) => claim.toLowerCase().replace(/\W+/g, "-");

describe("the schema rule and the real API server", () => {
  let result: CheckReport;
  beforeAll(async () => {
    const objects = Object.entries({ ...VALID, ...INVALID }).map(([claim, each]) => ({
      ...each,
      metadata: { ...each.metadata, name: nameOf(claim) },
    }));
    result = await serverReport(await app([definition, ...objects]));
  });

  const about = (rule: string, claim: string) =>
    only(rule, result).filter(({ object }) => object?.endsWith(`/${nameOf(claim)}`));
  const errors = (rule: string, claim: string) => about(rule, claim).filter(({ severity }) => severity === "error");

  test.each(Object.keys(VALID))("both accept %s", (claim) => {
    expect([...errors("schema", claim), ...errors("server", claim)]).toEqual([]);
  });

  test.each(Object.keys(INVALID))("both refuse %s", (claim) => {
    expect(errors("schema", claim)).toHaveLength(1);
    expect(errors("server", claim)).toHaveLength(1);
  });

  test.each(["fields of a map with no schema", "an unknown field below a preserving one"])(
    "only the rule warns of %s",
    (claim) => {
      expect(about("schema", claim)).toMatchObject([{ severity: "warning" }]);
    },
  );
});
