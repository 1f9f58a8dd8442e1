import { isDeepStrictEqual } from "node:util";
import type { Resource } from "../../src/api/resource.ts";
import { ApiError } from "../../src/kube/api-error.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { pathOf } from "../../src/kube/resources.ts";
import type { Fields, Value } from "../../src/objects/object.ts";
import { discover } from "../../testbed/cluster/apply.ts";
import { until } from "../../testbed/cluster/until.ts";
import { type FieldSample, fieldsOnlyIn } from "./schema-probe.ts";

type Type = Pick<Resource, "apiVersion" | "kind">;

/**
 * Prepares to wait for a CRD's new schema to take effect, and must be called before the CRD is applied.
 * Call the returned function afterwards with the stored schema, which the API server has normalised.
 * That function resolves with a description of the changes that it saw take effect.
 */
export async function prepareWait(
  client: KubeClient,
  type: Type,
  before: Value | undefined,
  after: Value | undefined,
): Promise<(stored: Value | undefined) => Promise<string[]>> {
  const wait = (what: string, condition: () => Promise<unknown>): Promise<unknown> =>
    until(condition, { what: `the API server to ${what} of ${type.kind}`, seconds: 30 });
  const [added, removed] = [fieldsOnlyIn(after, before), fieldsOnlyIn(before, after)];
  // A changed rule or default adds no field to test. The wait then uses the published OpenAPI schema, which the API
  // server updates after the new schema takes effect.
  const onlyRules = before !== undefined && added.length + removed.length === 0 && !isDeepStrictEqual(before, after);
  const published = onlyRules && (await publishedSchema(client, type));

  return async (stored) => {
    const resource = await discover(client, type.apiVersion, type.kind);
    if (before === undefined) {
      await wait("serve a new version", () => client.request("GET", pathOf(resource, {}), { query: { limit: 1 } }));
      return [`as ${type.apiVersion}`];
    }
    if (onlyRules && !isDeepStrictEqual(before, stored)) {
      await wait("publish the schema", async () => !isDeepStrictEqual(await publishedSchema(client, type), published));
      return ["with its new rules"];
    }
    for (const probe of added) await wait(`accept ${probe.path}`, () => knows(client, resource, probe));
    for (const probe of removed)
      await wait(`refuse ${probe.path}`, async () => !(await knows(client, resource, probe)));
    return [...added.map(({ path }) => `with ${path}`), ...removed.map(({ path }) => `without ${path}`)];
  };
}

/**
 * Tests by a dry run whether the API server knows a field. The server refuses unknown fields before it validates
 * anything else, so the rest of the object need not be valid.
 */
async function knows(client: KubeClient, resource: Resource, probe: FieldSample): Promise<boolean> {
  const { apiVersion, kind } = resource;
  const body = { ...(probe.body as Fields), apiVersion, kind, metadata: { generateName: "probe-" } };
  const query = { dryRun: "All", fieldValidation: "Strict" };
  try {
    await client.request("POST", pathOf(resource, { namespace: "default" }), { query, body });
    return true;
  } catch (error) {
    if (!(error instanceof ApiError) || (error.status !== 400 && error.status !== 422)) throw error;
    return !error.message.includes(`unknown field "${probe.path}"`);
  }
}

async function publishedSchema(client: KubeClient, { apiVersion, kind }: Type): Promise<Value | undefined> {
  const { components } = await client.request<{ components: { schemas: Fields } }>(
    "GET",
    `/openapi/v3/apis/${apiVersion}`,
  );
  return Object.entries(components.schemas).find(([name]) => name.endsWith(`.${kind}`))?.[1];
}
