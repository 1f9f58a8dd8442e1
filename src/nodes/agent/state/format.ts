// The format of the agent's state file. Every later agent must read it, so a change of meaning needs a new version.

import { z } from "zod";

export const FORMAT_VERSION = 1;

const path = z.string().startsWith("/");
const words = z.array(z.string());
const owner = z.strictObject({ uid: z.int(), gid: z.int() });

/** The file or link at a path, or null if there is none. A file's bytes are kept in `contents/` under their SHA-256. */
const snapshot = z
  .union([
    z.strictObject({ digest: z.string().regex(/^[0-9a-f]{64}$/), mode: z.int(), owner: owner.optional() }),
    z.strictObject({ link: z.string(), owner: owner.optional() }),
  ])
  .nullable();

/** Identifies an item of a NodeConfig. `name` is its path, unit or user. The kernel arguments are one unnamed item. */
const subject = z.strictObject({ kind: z.enum(["file", "unit", "sshKeys", "kernelArguments"]), name: z.string() });

/** Set when a failed change to the item could not be undone. Its actions must then run, whatever is declared next. */
const unsettled = z.literal(true).optional();

/** What the agent has applied. Each `original` is what was there before, and is restored when the item is removed. */
const applied = z.strictObject({
  revision: z.string(),
  files: z.array(z.strictObject({ path, subject, value: snapshot, original: snapshot, unsettled })),
  /** The folders that the agent created. */
  folders: z.array(path),
  units: z.array(z.strictObject({ name: z.string(), enabled: z.boolean(), original: z.boolean() })),
  sshKeys: z.array(
    z.strictObject({
      user: z.string(),
      path,
      owner,
      keys: words,
      original: words,
      fileExisted: z.boolean(),
      unsettled,
    }),
  ),
  kernel: z
    .strictObject({
      arguments: words,
      /** The boot loader that we configured. It is null while the kernel already has all the arguments. */
      writtenTo: z.enum(["grub", "grubby"]).nullable(),
      /** With grubby, the earlier arguments that had the same names as ours. */
      original: words,
    })
    .nullable(),
  /** Where the items came from, so that a plan can name a NodeConfig that is gone. */
  sources: z.array(z.strictObject({ config: z.string(), subjects: z.array(subject) })),
});

const change = <T extends z.ZodType>(value: T) => ({ before: value, after: value });

/** One edit to the host. Each is safe to repeat, and is undone by swapping `before` and `after`. */
const edit = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("file"), path, ...change(snapshot) }),
  z.strictObject({ type: z.literal("folder"), path, mode: z.int(), owner: owner.optional(), ...change(z.boolean()) }),
  z.strictObject({ type: z.literal("enablement"), unit: z.string(), ...change(z.boolean()) }),
  /**
   * `before` lists the keys to remove and `after` those to add, because others write to the same file. A null `after`
   * also deletes the file if it ends up empty.
   */
  z.strictObject({ type: z.literal("sshKeys"), path, owner, ...change(words.nullable()) }),
  z.strictObject({ type: z.literal("grubby"), ...change(words) }),
  z.strictObject({ type: z.literal("update-grub") }),
]);

const action = z.union([
  z.strictObject({ type: z.enum(["DaemonReload", "Reboot"]) }),
  z.strictObject({ type: z.enum(["Reload", "Restart"]), unit: z.string() }),
]);

/** `summary` names the turn's actions and NodeConfigs. */
const purpose = { turn: z.string(), summary: z.string() };

/** `cause` is why the change failed, and `problems` are the errors from undoing it. */
const failure = z.strictObject({ cause: z.string(), problems: words });

const journal = z.strictObject({
  ...purpose,
  edits: z.array(edit),
  actions: z.array(action),
  next: applied,
  /** The boot in which the turn began, and that kernel's arguments. */
  bootId: z.string(),
  cmdline: words,
  /** The number of finished steps. The edits are the first step, each action is one more, and `verify` is the last. */
  done: z.int().min(0),
  /** How often the agent started and found the current step unfinished. */
  resumed: z.int().min(0),
  /** The id of the boot in which the agent requested a reboot. */
  rebootingFrom: z.string().optional(),
  /** Set once the change has failed. From then on, `done` counts the steps of undoing it. */
  undoing: failure.optional(),
});

const outcome = z.strictObject({ ...purpose, failure: failure.optional() });

export const stateFormat = z.strictObject({
  formatVersion: z.literal(FORMAT_VERSION),
  applied,
  journal: journal.optional(),
  outcome: outcome.optional(),
});

export type AgentState = z.output<typeof stateFormat>;
export type Applied = z.output<typeof applied>;
export type FileSnapshot = z.output<typeof snapshot>;
export type ConfigItem = z.output<typeof subject>;
export type HostEdit = z.output<typeof edit>;
export type HostAction = z.output<typeof action>;
export type Journal = z.output<typeof journal>;
export type TurnOutcome = z.output<typeof outcome>;
