import { mkdirSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { messageOf } from "../../src/project/errors.ts";
import { indent } from "../../src/project/text.ts";
import { realNodeCache } from "./debian.ts";
import { saveEvidence } from "./evidence.ts";
import { setUpLoopback } from "./network.ts";
import { gatherParts } from "./parts.ts";
import { POINTS } from "./points/index.ts";
import { progress } from "./progress.ts";
import { startSite } from "./site.ts";

const LIMIT_MINUTES = 60;

const { values, positionals } = parseArgs({ allowPositionals: true, options: { keep: { type: "boolean" } } });
const unknown = positionals.find((name) => !POINTS.some((point) => point.name === name));
if (unknown !== undefined) {
  console.error(`error: "${unknown}" is none of ${POINTS.map(({ name }) => name).join(", ")}`);
  process.exit(2);
}
const chosen = POINTS.filter(({ name }) => positionals.length === 0 || positionals.includes(name));

const logs = realNodeCache("last-run");
rmSync(logs, { recursive: true, force: true });
mkdirSync(logs, { recursive: true });
setTimeout(() => {
  progress(`stopped at the limit of ${LIMIT_MINUTES} minutes`);
  process.exit(1);
}, LIMIT_MINUTES * 60_000);

await setUpLoopback();
const site = await startSite(await gatherParts(), logs);
let failures = 0;
for (const { name, claim, prove } of chosen) {
  progress(`${name}: started`);
  try {
    console.log(`ok      ${claim}\n${indent((await prove(site)).join("\n"), "        ")}`);
  } catch (error) {
    failures++;
    console.log(`FAILED  ${claim}\n${indent(messageOf(error), "        ")}`);
  }
}
await saveEvidence(site, logs);
progress(`${chosen.length - failures} of ${chosen.length} hold; logs and objects are in ${logs}`);

if (values.keep) {
  progress(`until Ctrl-C: nsenter --net --target ${process.pid} kubectl --kubeconfig ${site.kubeconfig} get pods -A`);
  await sleep(LIMIT_MINUTES * 60_000);
}
await site.stop();
process.exit(failures === 0 ? 0 : 1);
