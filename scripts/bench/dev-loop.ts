// Times `make dev` from saving a schema until the controller is ready, and compares that with the unavoidable steps.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { median } from "../../src/base/lists.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { Connection } from "../../src/kube/connection.ts";
import type { KubeObject } from "../../src/objects/object.ts";
import { ServerGroup } from "../../src/system/control-plane/workspace.ts";
import { DevLoop } from "../../test/support/dev-loop.ts";
import { applyObject } from "../../testbed/cluster/apply.ts";
import { RuntimeProcess } from "../../testbed/cluster/runtime-process.ts";
import { prepareWait } from "../dev/served.ts";
import { timed } from "./render/measure.ts";

const ROUNDS = 5;
const BUNDLE = 'await (await import("./scripts/bundle-runtime.mjs")).bundleRuntime()';
const SCRATCH_KIND = { apiVersion: "bench.example.com/v1", kind: "Scratch" };

const workspace = new ServerGroup();
const loop = new DevLoop(workspace.folder);
try {
  loop.start([]);
  await loop.sees(/ watching /);
  const [, kubeconfig = ""] = await loop.sees(/export KUBECONFIG=(\S+)/);
  const client = new KubeClient(new Connection({ kubeconfig }));
  await applyObject(client, scratchCrd(0));

  const times = { cold: [] as number[], crd: [] as number[], schema: [] as number[], code: [] as number[] };
  for (let round = 1; round <= ROUNDS; round++) {
    times.cold.push(await coldStart(kubeconfig));
    times.crd.push(await crdDelay(client, round));
    times.schema.push(
      await save("src/api/node-config.ts", "  files:", `  field${round}: z.string().optional(),\n  files:`),
    );
    times.code.push(await save("src/runtime/controller.ts", '"loops started', '"loops started.'));
  }
  const [cold, crd, schema, code] = [median(times.cold), median(times.crd), median(times.schema), median(times.code)];
  const budget = 2 * cold + crd;
  const row = (seconds: number) => ({
    seconds: Number(seconds.toFixed(2)),
    "of the budget": Number((seconds / budget).toFixed(2)),
  });
  console.table({
    "cold bundle and start": row(cold),
    "the API server's CRD delay": row(crd),
    "budget: twice the first, plus the second": row(budget),
    "schema saved, to controller ready": row(schema),
    "controller code saved, to controller ready": row(code),
  });
  if (Math.max(schema, code) > budget) process.exitCode = 1;
} finally {
  await loop.stop();
  await workspace.close();
}

async function save(path: string, from: string, to: string): Promise<number> {
  loop.forget();
  const { wall } = await timed(async () => {
    loop.edit(path, from, to);
    while (!/controller running as| error /.test(loop.output)) await once(loop.child.stdout, "data");
  });
  await loop.rests();
  if (/^\S+ error /m.test(loop.output)) throw new Error(loop.output);
  return wall;
}

/** Times a cold bundle and start of a controller, which becomes a standby beside the dev loop's controller. */
async function coldStart(KUBECONFIG: string): Promise<number> {
  let controller: RuntimeProcess | undefined;
  const { wall } = await timed(async () => {
    await promisify(execFile)(process.execPath, ["--input-type=module", "--eval", BUNDLE], { cwd: loop.root });
    const args = [join(loop.root, "dist/runtime.mjs"), "controller"];
    controller = new RuntimeProcess(workspace, "cold", args, { KUBECONFIG, HEALTH_ADDRESS: "127.0.0.1:0" });
    await controller.ready();
  });
  await controller?.kill();
  return wall;
}

/** Returns the seconds from applying a CRD with one more field until the API server accepts that field. */
async function crdDelay(client: KubeClient, fields: number): Promise<number> {
  const wait = await prepareWait(client, SCRATCH_KIND, scratchSchema(fields - 1), scratchSchema(fields));
  const { wall } = await timed(() => applyObject(client, scratchCrd(fields)).then(() => wait(scratchSchema(fields))));
  return wall;
}

function scratchSchema(fields: number) {
  const properties = Array.from({ length: fields }, (_, index) => [`field${index}`, { type: "string" }]);
  return { type: "object", properties: Object.fromEntries(properties) };
}

function scratchCrd(fields: number): KubeObject {
  const group = dirname(SCRATCH_KIND.apiVersion);
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `scratches.${group}` },
    spec: {
      group,
      scope: "Cluster",
      names: { kind: SCRATCH_KIND.kind, plural: "scratches" },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: scratchSchema(fields) } }],
    },
  };
}
