import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { KINDS } from "../../src/api/kinds.ts";
import type { Resource } from "../../src/api/resource.ts";
import { messageOf } from "../../src/base/errors.ts";
import { EVENTS, JOBS, NODES, PODS, type Pod, pathOf } from "../../src/kube/resources.ts";
import type { Site } from "./site.ts";

async function logOf({ client }: Site, { metadata }: Pod, container?: string): Promise<string> {
  return text(await client.stream("GET", pathOf(PODS, metadata, "log"), { query: { container } }));
}

/** Saves the cluster's objects, container logs and guest journals, so a failure can be studied after the test ends. */
export async function saveEvidence(site: Site, folder: string): Promise<void> {
  mkdirSync(folder);
  const save = async (name: string, content: Promise<string>): Promise<void> =>
    writeFileSync(join(folder, name), await content.catch(messageOf));
  for (const resource of [NODES, PODS, JOBS, EVENTS, ...KINDS] as Resource[]) {
    const withoutManagers = (key: string, value: unknown): unknown => (key === "managedFields" ? undefined : value);
    await save(
      `${resource.plural}.json`,
      site.client.list(resource).then((all) => JSON.stringify(all, withoutManagers, 2)),
    );
  }
  for (const pod of await site.client.list(PODS)) {
    for (const { name } of [...(pod.spec?.initContainers ?? []), ...(pod.spec?.containers ?? [])]) {
      await save(`${pod.metadata.name}.${name}.log`, logOf(site, pod, name));
    }
  }
  await Promise.all(
    site.guests.map((guest) => save(`${guest.name}.journal`, guest.run("journalctl", "--merge", "--lines=5000"))),
  );
}
