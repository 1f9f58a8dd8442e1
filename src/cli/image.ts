import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { CONFIG_FILE } from "../project/layout.ts";
import { examples, onRun } from "./command.ts";
import { table } from "./terminal.ts";

interface ImageFlags {
  readonly push?: string;
  readonly pin: boolean;
  readonly base?: string;
  readonly platform?: string;
  readonly output?: string;
  readonly plainHttp?: boolean;
}

export function addImage(program: Command): void {
  const command = program
    .command("image")
    .description("build the runtime's OCI image; push it and pin its digest")
    .option("--push <ref>", `push to REGISTRY/NAME[:TAG], and pin the digest in ${CONFIG_FILE}`)
    .option("--no-pin", `leave ${CONFIG_FILE} as it is`)
    .option("--base <image>", "an image with Node, or the folder of an OCI layout (default: runtime.baseImage)")
    .option("--platform <list>", "such as linux/amd64,linux/arm64 (default: all that the base has)")
    .option("-o, --output <path>", "write an OCI layout to this folder, or to this .tar file")
    .option("--plain-http", "allow unencrypted HTTP to a registry that is not on loopback")
    .addHelpText(
      "after",
      examples("image --push registry.example.com/platform/kubegraft", "image --base node:22-slim -o runtime.tar"),
    );
  onRun<ImageFlags>(command, async ({ flags, folder, terminal, read, change }) => {
    const [{ buildImage }, { pinImage }] = await Promise.all([import("../image/build.ts"), import("../image/pin.ts")]);
    const pins = flags.push !== undefined && flags.pin;
    // Only pinning needs a project.
    const config = pins || existsSync(join(folder, CONFIG_FILE)) ? (await read()).config : undefined;
    const { baseImage } = config?.runtime || {};
    const built = await buildImage({
      folder,
      base: flags.base ?? baseImage,
      platforms: flags.platform?.split(",").map((platform) => platform.trim()),
      push: flags.push,
      output: flags.output,
      mirrors: config?.mirrors ?? {},
      plainHttp: flags.plainHttp ?? false,
      notify: terminal.notify,
    });
    const { base, platforms, digest, output, image } = built;
    const pinned = pins && image !== undefined && (await change(async (project) => pinImage(project, image)));

    const facts = Object.entries({ base, platforms: platforms.join(", "), digest, wrote: output, pushed: image });
    terminal.result({ ...built, pinned }, [
      ...table(facts.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]))),
      ...(pinned ? [`Pinned in ${CONFIG_FILE}. Next: kubegraft render`] : []),
    ]);
  });
}
