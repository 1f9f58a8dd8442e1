// The part of `make test-node` that runs in a network namespace of its own.

import { mkdirSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../src/base/errors.ts";
import { indent } from "../../src/base/text.ts";
import { realNodeCache } from "./debian.ts";
import { saveEvidence } from "./evidence.ts";
import { setUpLoopback } from "./network.ts";
import { readOptions } from "./options.ts";
import { gatherParts } from "./parts.ts";
import { progress } from "./progress.ts";
import { startSite } from "./site.ts";

const LIMIT_MINUTES = 60;

const { keep, points } = readOptions();
const logs = realNodeCache("last-run");
rmSync(logs, { recursive: true, force: true });
mkdirSync(logs, { recursive: true });
setTimeout(() => {
  progress(`stopped at the limit of ${LIMIT_MINUTES} minutes; see ${logs}`);
  process.exit(1);
}, LIMIT_MINUTES * 60_000);

await setUpLoopback();
const site = await startSite(await gatherParts(), logs).catch((error: unknown) => {
  console.error(`error: ${messageOf(error)}\nThe guests' consoles are in ${logs}.`);
  return process.exit(1);
});

let failures = 0;
for (const { name, claim, prove } of points) {
  progress(`${name}: started`);
  try {
    console.log(`ok      ${claim}\n${indent((await prove(site)).join("\n"), "        ")}`);
  } catch (error) {
    failures++;
    console.log(`FAILED  ${claim}\n${indent(messageOf(error), "        ")}`);
    await saveEvidence(site, `${logs}/${name}`);
  }
}
await saveEvidence(site, `${logs}/end`);
progress(`${points.length - failures} of ${points.length} hold; logs and objects are in ${logs}`);

if (keep) {
  progress(`until Ctrl-C: nsenter --net --target ${process.pid} kubectl --kubeconfig ${site.kubeconfig} get pods -A`);
  await sleep(LIMIT_MINUTES * 60_000);
}
await site.stop();
process.exit(failures === 0 ? 0 : 1);
