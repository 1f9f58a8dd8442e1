import { kernelArgument } from "../../../api/host-fields.ts";
import { KubegraftError } from "../../../base/errors.ts";
import { mustComeLast, nameOf } from "../../rules/kernel-arguments.ts";
import type { Disk } from "./disk.ts";
import type { Programs } from "./programs.ts";

/** The name sorts after the drop-ins of cloud images, some of which overwrite earlier settings. */
export const GRUB_DROP_IN = "/etc/default/grub.d/zz-kubegraft.cfg";

export function bootIdOf(disk: Disk): string {
  return kernelFile(disk, "/proc/sys/kernel/random/boot_id");
}

export function runningArguments(disk: Disk): string[] {
  return wordsOf(kernelFile(disk, "/proc/cmdline"));
}

export function bootLoaderOf(programs: Programs): "grub" | "grubby" {
  if (programs.has("grubby")) return "grubby";
  if (programs.has("update-grub")) return "grub";
  throw new KubegraftError("no-boot-loader", "kernel arguments need grubby or update-grub, and the node has neither");
}

/** Refuses unsafe arguments. The CRD does too, but a CRD can be edited, and root runs the drop-in as a shell script. */
export function checkArguments(args: readonly string[]): void {
  const unsafe = args.find((argument) => !kernelArgument.safeParse(argument).success);
  if (unsafe !== undefined)
    throw new KubegraftError(
      "kernel-argument",
      `the kernel argument ${JSON.stringify(unsafe)} cannot be passed safely`,
    );
}

/** GRUB puts the `_DEFAULT` arguments last, so the drop-in repeats there any of ours that they would override. */
export function grubDropIn(args: readonly string[]): string {
  const [always, byDefault] = ["GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT"];
  const append = (variable: string, words: string): string => `${variable}="$${variable} ${words}"`;
  const repeats = [...mustComeLast(args)].map(([parameter, argument]) => {
    const named = `*" "${parameter.replaceAll("_", "[-_]")}[=" "]*`;
    return `case " $${byDefault} " in ${named}) ${append(byDefault, argument)};; esac`;
  });
  return ["# Written by kubegraft from NodeConfigs.", append(always, args.join(" ")), ...repeats, ""].join("\n");
}

/** Returns the arguments of the kernel that boots next. */
export async function grubbyArguments(programs: Programs): Promise<string[]> {
  const listed = /^args="(.*)"$/m.exec(await programs.run("grubby", "--info=DEFAULT"))?.[1];
  if (listed === undefined) throw new KubegraftError("host-command", "`grubby --info=DEFAULT` listed no arguments");
  return wordsOf(listed);
}

/** Replaces kernel arguments. It first removes all of them by name, so a repeated call adds no duplicates. */
export async function replaceWithGrubby(
  programs: Programs,
  before: readonly string[],
  after: readonly string[],
): Promise<void> {
  const names = new Set([...before, ...after].map(nameOf));
  const adding = after.length > 0 ? [`--args=${after.join(" ")}`] : [];
  await programs.run("grubby", "--update-kernel=ALL", `--remove-args=${[...names].join(" ")}`, ...adding);
}

function wordsOf(line: string): string[] {
  return line.match(/(?:[^\s"]|"[^"]*")+/g) ?? [];
}

function kernelFile(disk: Disk, path: string): string {
  const text = disk.data(path)?.toString().trim();
  if (!text) throw new KubegraftError("host-file", `${path} is missing from the host's root`);
  return text;
}
