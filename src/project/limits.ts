import { KubegraftError } from "./errors.ts";

const MIB = 2 ** 20;

/** Far above real use; they turn a hostile or mistaken source into a quick error. `docs/sources.md` lists them. */
export const LIMITS = {
  downloadBytes: 256 * MIB,
  /** A whole archive, of which only the selected folder is kept in memory. */
  unpackedBytes: 1024 * MIB,
  archiveFiles: 250_000,
  /** What one source gives, with links counted as copies. */
  packageBytes: 200 * MIB,
  packageFiles: 50_000,
} as const;

export type Limit = keyof typeof LIMITS;

const MEANINGS: Record<Limit, string> = {
  downloadBytes: "a download",
  unpackedBytes: "an unpacked archive",
  archiveFiles: "an archive",
  packageBytes: "a package",
  packageFiles: "a package",
};

export function limitError(limit: Limit, subject: string): KubegraftError {
  const most = limit.endsWith("Bytes") ? `${LIMITS[limit] / MIB} MiB` : `${LIMITS[limit]} files`;
  return new KubegraftError("limit", `${subject} is over the limit of ${most} for ${MEANINGS[limit]}`, {
    hint: "Check that this is the right source. In a large repository, select one folder with `git` and `path`.",
  });
}

export function assertWithin(limit: Limit, amount: number, subject: string): void {
  if (amount > LIMITS[limit]) throw limitError(limit, subject);
}

/** A running total that throws as soon as it passes the limit. */
export function meter(limit: Limit, subject: string): (amount: number) => void {
  let total = 0;
  return (amount) => {
    total += amount;
    assertWithin(limit, total, subject);
  };
}
