import { isDeepStrictEqual } from "node:util";
import { KubegraftError } from "../base/errors.ts";
import { editedConfig } from "../project/config/edit.ts";
import { parseConfig } from "../project/config/parse.ts";
import type { Config } from "../project/config/schema.ts";
import { CONFIG_FILE } from "../project/layout.ts";
import type { WritableProject } from "../project/project.ts";
import { withSetting } from "./yaml-edit.ts";

/** Sets `runtime.image` in `kubegraft.yaml`. Returns false, and changes nothing, if the runtime is turned off. */
export function pinImage({ root, config, clusters, notify, commit }: WritableProject, image: string): boolean {
  const running = clusters.filter(({ releases }) => releases.some(({ runtime }) => runtime)).map(({ name }) => name);
  if (config.runtime === false && running.length === 0) {
    notify({ level: "warning", message: `${CONFIG_FILE} says \`runtime: false\`, so the image is not pinned there` });
    return false;
  }
  // Settings at the top would turn the runtime on in the other clusters too.
  const atTop = config.runtime || running.length === 0;
  const owners = atTop ? [[]] : running.map((name) => ["clusters", name]);

  const { file } = editedConfig(root, (text) =>
    owners.reduce((before, owner) => withImage(before, owner, image), text),
  );
  commit(new Map([[CONFIG_FILE, file]]));

  if (config.runtime === undefined && atTop)
    notify({ level: "notice", message: `${CONFIG_FILE} had no \`runtime\`, and now has it on` });
  for (const name of atTop ? running : []) {
    const { image: own } = config.clusters?.[name]?.runtime || {};
    if (own) notify({ level: "notice", message: `cluster ${name} keeps its own runtime.image` });
  }
  return true;
}

/** Sets `runtime.image` in the map at the path `owner`. It fails if the edit would change any other setting. */
export function withImage(text: string, owner: readonly string[], image: string): string {
  const expected = structuredClone(parseConfig(text).config);
  const settings = expected.clusters?.[owner[1] ?? ""] ?? expected;
  settings.runtime = { ...settings.runtime, image };

  const path = [...owner, "runtime", "image"];
  const edited = withSetting(text, path, image);
  if (edited !== undefined && isDeepStrictEqual(meaningOf(edited), expected)) return edited;
  throw new KubegraftError("cannot-pin", `the image is pushed, but ${path.join(".")} cannot be set by itself here`, {
    place: CONFIG_FILE,
    hint: `Set it to ${image} by hand.`,
  });
}

function meaningOf(text: string): Config | undefined {
  try {
    return parseConfig(text).config;
  } catch (error) {
    if (error instanceof KubegraftError) return undefined;
    throw error;
  }
}
