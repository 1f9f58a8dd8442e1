import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { withCluster } from "../../../src/gpu/commands/cluster.ts";
import { release } from "../../../src/gpu/commands/release.ts";
import { readFleet } from "../../../src/gpu/commands/status.ts";
import { tempFolder } from "../../support/folders.ts";

/** The flags for a server that answers each request with a status and a body, or hangs up. */
async function clusterThat(answer) {
  const server = createServer(async (request, response) => {
    const sent = Buffer.concat(await request.toArray()).toString();
    const [status, body] = answer(request, sent && JSON.parse(sent)) ?? [];
    if (status) response.writeHead(status).end(JSON.stringify(body));
    else response.destroy();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, "insecure-skip-tls-verify": true };
  const config = {
    "current-context": "a",
    clusters: [{ name: "a", cluster }],
    users: [{ name: "a", user: {} }],
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
  };
  return { kubeconfig: join(tempFolder({ config: JSON.stringify(config) }), "config") };
}

describe("the gpu commands", () => {
  it.each([
    [
      "runtime-missing",
      ({ url }) => (url.startsWith("/api/") ? [200, { items: [], metadata: {} }] : [404, "not found"]),
    ],
    ["cluster-refused", () => [403, { reason: "Forbidden", message: "nodes is forbidden" }]],
    ["cluster-unreachable", () => undefined],
  ])("explain %s", async (code, answer) => {
    const status = withCluster(await clusterThat(answer), (client) => readFleet(client, { names: [] }));
    await expect(status).rejects.toMatchObject({ code, hint: expect.any(String) });
  });

  it("keep a taint that someone sets during a release", async () => {
    const ours = { key: "kubegraft.dev/gpu-unproven", effect: "NoSchedule" };
    const theirs = { key: "example.com/repair", effect: "NoSchedule" };
    const nodeAt = (resourceVersion, taints) => ({ metadata: { name: "a", resourceVersion }, spec: { taints } });
    const accepted = [];
    const flags = await clusterThat(({ method }, patch) => {
      if (method === "GET") return [200, nodeAt("2", [ours, theirs])];
      if (patch.metadata.resourceVersion !== "2") return [409, { reason: "Conflict" }];
      accepted.push(patch.spec.taints);
      return [200, {}];
    });
    await withCluster(flags, (client) => release(client, nodeAt("1", [ours]), ""));
    expect(accepted).toEqual([[theirs]]);
  });
});
