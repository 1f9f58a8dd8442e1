// Moves variables and arguments that are too long for exec into files, which a ConfigMap provides.

import type { V1EnvVar } from "@kubernetes/client-node";
import { type Check, MAX_INPUT_BYTES } from "../../../api/check.ts";
import { type AttemptOutcome, badSetup } from "../outcome.ts";

/** Linux's MAX_ARG_STRLEN: the size limit of one argument or one `NAME=value`, including its terminator. */
const EXEC_BYTES = 131_072;

export const OVERSIZED_PATH = "/etc/kubegraft/oversized";

/** A check's variables, command and arguments, each short enough for exec. */
export interface ExecInput {
  readonly env: V1EnvVar[];
  readonly command: string[] | undefined;
  readonly args: string[];
  /** The values that were moved to files, by file name under `OVERSIZED_PATH`. */
  readonly files: Record<string, string>;
}

/** A variable that is too long becomes `NAME_FILE=path`, and an argument `@path`. */
export function inputOf({ env = [], command, args = [] }: Check): ExecInput {
  const files: Record<string, string> = {};
  const move = (file: string, text: string): string => {
    files[file] = text;
    return `${OVERSIZED_PATH}/${file}`;
  };
  const words = (list: string[], field: string): string[] =>
    list.map((word, index) => (fits(word) ? word : `@${move(`${field}.${index}`, word)}`));
  return {
    env: env.map((variable) => {
      const { name, value = "" } = variable;
      return fits(`${name}=${value}`) ? variable : { name: `${name}_FILE`, value: move(`env.${name}`, value) };
    }),
    command: command && words(command, "command"),
    args: words(args, "args"),
    files,
  };
}

/** Returns a `BadSetup` outcome if no container can be given the check's input. */
export function inputProblem(check: Check): AttemptOutcome | undefined {
  const texts = [
    ...(check.env ?? []).map(({ name, value = "" }) => ({ place: `the variable ${name}`, text: value })),
    ...(check.command ?? []).map((text, index) => ({ place: `command[${index}]`, text })),
    ...(check.args ?? []).map((text, index) => ({ place: `args[${index}]`, text })),
  ].map((each) => ({ ...each, bytes: Buffer.byteLength(each.text) }));

  const total = texts.reduce((sum, { bytes }) => sum + bytes, 0);
  if (total > MAX_INPUT_BYTES) {
    const largest = texts.reduce((a, b) => (b.bytes > a.bytes ? b : a));
    return badSetup(
      "InputTooLarge",
      `The variables and arguments hold ${total} bytes, and a ConfigMap holds at most ${MAX_INPUT_BYTES} (1 MiB). The largest is ${largest.place}, with ${largest.bytes}. Put it on a volume.`,
    );
  }
  const withNul = texts.find(({ text }) => text.includes("\0"));
  if (withNul) return badSetup("InvalidInput", `No process can be given the NUL byte in ${withNul.place}.`);

  const names = inputOf(check).env.map(({ name }) => name);
  const taken = names.find((name, index) => names.indexOf(name) < index);
  if (taken === undefined) return undefined;
  return badSetup(
    "InvalidInput",
    `${taken.replace(/_FILE$/, "")} is too long for exec and must become ${taken}, which is set too. Rename one.`,
  );
}

function fits(text: string): boolean {
  return Buffer.byteLength(text) + 1 <= EXEC_BYTES;
}
