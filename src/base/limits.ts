import { KubegraftError } from "./errors.ts";

const MIB = 2 ** 20;

/** Limits far above real use, which turn hostile or mistaken input into a quick error. See `docs/limits.md`. */
export const LIMITS = {
  downloadBytes: 256 * MIB,
  /** The size of a whole archive, although only the selected folder is kept in memory. */
  unpackedBytes: 1024 * MIB,
  archiveFiles: 250_000,
  /** The size of the files from one source, with links counted as copies. */
  packageBytes: 200 * MIB,
  packageFiles: 50_000,
  fileBytes: 256 * MIB,
  /** The size of a package on disk, which may hold several sources. */
  folderBytes: 1024 * MIB,
  folderFiles: 250_000,

  documentBytes: 32 * MIB,
  yamlLevels: 200,
  /** This limit and the next three count all the YAML of a package, or of one file that belongs to no package. */
  yamlDocuments: 250_000,
  yamlValues: 10_000_000,
  yamlBytes: 256 * MIB,
  aliasedValues: 1_000_000,
  /** The size of a file that is parsed with positions, which takes a hundred times that size in memory. */
  settingsBytes: 4 * MIB,
  settingsTokens: 1_000_000,

  patchBytes: 64 * MIB,
  textLines: 2_000_000,
  patchedBytes: 256 * MIB,
} as const;

export type Limit = keyof typeof LIMITS;

const WRONG_SOURCE =
  "Check that this is the right source. In a large repository, select one folder with `git` and `path`.";
const WRONG_FILE = "Check that this is the right file.";
const STRAY_FILES = "Move out what does not belong there.";
const RUNAWAY = "Look for aliases of aliases, or for a template that loops.";
const SPLIT = "Split it up. Large Helm values can go into `valuesFiles`.";
const PREPARE = "Use a `prepare` step for a change of this size.";

const MEANINGS: Record<Limit, readonly [what: string, hint: string]> = {
  downloadBytes: ["a download", WRONG_SOURCE],
  unpackedBytes: ["an unpacked archive", WRONG_SOURCE],
  archiveFiles: ["an archive", WRONG_SOURCE],
  packageBytes: ["a package", WRONG_SOURCE],
  packageFiles: ["a package", WRONG_SOURCE],
  fileBytes: ["a file", WRONG_FILE],
  folderBytes: ["a folder", STRAY_FILES],
  folderFiles: ["a folder", STRAY_FILES],
  documentBytes: ["a YAML document", "Split it at `---` lines, or leave the file out."],
  yamlLevels: ["nesting", "Look for an alias inside its own anchor."],
  yamlDocuments: ["a package or file", RUNAWAY],
  yamlValues: ["a package or file", RUNAWAY],
  yamlBytes: ["a package or file, with aliases expanded", RUNAWAY],
  aliasedValues: ["what aliases or copies expand to", RUNAWAY],
  settingsBytes: ["settings and object patches", SPLIT],
  settingsTokens: ["settings and object patches", SPLIT],
  patchBytes: ["a text patch", PREPARE],
  textLines: ["a patch or a patched file", PREPARE],
  patchedBytes: ["the files that one patch makes", PREPARE],
};

/** Returns a limit with its unit, such as "256 MiB". The unit is the last word of the limit's name. */
export function describeLimit(limit: Limit): string {
  const unit = limit.replace(/^[a-z]+/, "").toLowerCase();
  return unit === "bytes" ? `${LIMITS[limit] / MIB} MiB` : `${LIMITS[limit].toLocaleString("en-US")} ${unit}`;
}

export function limitError(limit: Limit, subject: string, place?: string): KubegraftError {
  const [what, hint] = MEANINGS[limit];
  const message = `${subject} is over the limit of ${describeLimit(limit)} for ${what}`;
  // Error codes are stable, and these two limits are published under the code `invalid-yaml`.
  if (["yamlLevels", "aliasedValues"].includes(limit))
    return new KubegraftError("invalid-yaml", message, { hint, place });
  return new KubegraftError("limit", message, { hint, place });
}

export function assertWithin(limit: Limit, amount: number, subject: string, place?: string): void {
  if (amount > LIMITS[limit]) throw limitError(limit, subject, place);
}

/** Returns a function that adds to a running total, and throws as soon as the total passes the limit. */
export function meter(limit: Limit, subject: string, place?: string): (amount: number) => void {
  let total = 0;
  return (amount) => {
    total += amount;
    assertWithin(limit, total, subject, place);
  };
}
