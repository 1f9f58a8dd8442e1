import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { generateTables, TABLE_FOLDER } from "../../scripts/generate-api-table.ts";
import { API_LIFECYCLES } from "../../src/objects/api-lifecycle.ts";
import {
  BUILTIN_KINDS,
  builtinApiVersions,
  builtinPlural,
  builtinScope,
  TABLE_KUBERNETES,
} from "../../src/objects/builtin.ts";
import { builtinType, typeNameOf } from "../../src/objects/builtin-types.ts";
import { groupKindOf } from "../../src/objects/object.ts";
import { findTool } from "../../src/system/tools/find.ts";

test("the committed tables are what the pinned API server gives", async () => {
  expect((await findTool("kube-apiserver", () => {})).version).toMatch(`${TABLE_KUBERNETES}.`);
  const tables = Object.entries(await generateTables(() => {}));
  expect(tables).toHaveLength(2);
  for (const [name, text] of tables) {
    expect(readFileSync(join(TABLE_FOLDER, name), "utf8"), "run npx tsx scripts/generate-api-table.ts").toBe(text);
  }
});

test.each([
  ["Service", "Namespaced", "services"],
  ["ClusterRole.rbac.authorization.k8s.io", "Cluster", "clusterroles"],
  ["ClusterTrustBundle.certificates.k8s.io", "Cluster", "clustertrustbundles"],
  ["PodSecurityPolicy.policy", "Cluster", "podsecuritypolicies"],
  ["Ingress.extensions", "Namespaced", "ingresses"],
  ["Service.serving.knative.dev", undefined, undefined],
  ["constructor", undefined, undefined],
])("the scope and plural of %s", (groupKind, scope, plural) => {
  expect([builtinScope(groupKind), builtinPlural(groupKind)]).toEqual([scope, plural]);
});

test("types give their fields, what is required and how lists merge", () => {
  expect(builtinType(typeNameOf("apps/v1", "Deployment") ?? "")?.fields.spec).toBe("apps.v1.DeploymentSpec");
  expect(builtinType("core.v1.Container")).toMatchObject({
    fields: { args: "[]string" },
    required: ["name"],
    lists: { ports: { keys: ["containerPort", "protocol"], keyDefaults: { protocol: "TCP" } } },
  });
  expect(builtinType("core.v1.ResourceRequirements")?.fields.limits).toBe("{}quantity");
  expect(builtinType("toString")).toBeUndefined();
});

describe("the API versions of a default cluster", () => {
  test("for the table's release, are what its server serves", () => {
    const served = BUILTIN_KINDS.filter((api) => api.servedByDefault);
    expect(new Set(builtinApiVersions(TABLE_KUBERNETES))).toEqual(
      new Set(served.flatMap(({ apiVersion, kind }) => [apiVersion, `${apiVersion}/${kind}`])),
    );
  });

  test.each([
    ["policy/v1beta1", "1.24", "1.25"],
    ["policy/v1beta1/PodSecurityPolicy", "v1.24.9", "v1.25.0"],
    ["batch/v1/CronJob", "1.21", "1.20"],
    ["autoscaling/v2", "1.23", "1.22"],
    ["flowcontrol.apiserver.k8s.io/v1beta3", "1.26", "1.25"],
    ["resource.k8s.io/v1", "1.40", "1.33"],
  ])("%s is in %s and not in %s", (api, has, lacks) => {
    expect(builtinApiVersions(has)).toContain(api);
    expect(builtinApiVersions(lacks)).not.toContain(api);
  });

  test("hold the replacement of each removed kind", () => {
    for (const api of API_LIFECYCLES) {
      expect(builtinScope(groupKindOf(api)), api.kind).toBeDefined();
      if (api.replacement) expect(builtinApiVersions(TABLE_KUBERNETES)).toContain(`${api.replacement}/${api.kind}`);
    }
  });

  test("need a version", () => {
    expect(() => builtinApiVersions("latest")).toThrow('"latest" is not a Kubernetes version');
  });
});
