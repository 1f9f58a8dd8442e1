import { z } from "zod";
import { digest, packageName } from "./config/fields.ts";

export const LOCK_VERSION = 1;

const pinSchema = z.strictObject({
  /** Where it came from, as configured but with no version, credentials or mirror. */
  origin: z.string(),
  /** The chart of a Helm repository. */
  chart: z.string().optional(),
  /** The part of a repository or an archive. */
  path: z.string().optional(),
  /** The version, tag or branch as upstream publishes it. */
  version: z.string().optional(),
  commit: z
    .string()
    .regex(/^[0-9a-f]{40,64}$/, "must be a full commit id")
    .optional(),
  /** The OCI manifest. */
  manifest: digest.optional(),
  /** The archive as it was served. */
  archive: digest.optional(),
  /** The unpacked files. */
  tree: digest,
});

const lockedPackageSchema = z.strictObject({
  /** One for each configured source, in order. */
  sources: z.array(pinSchema),
  /** Chart dependencies that upstream did not bundle, by the folder that they fill. */
  dependencies: z.record(z.string(), pinSchema).optional(),
  /** The package after its `prepare` steps and before its patches. */
  tree: digest,
});

export const lockSchema = z.strictObject({
  lockVersion: z.literal(LOCK_VERSION),
  kubernetes: z.string().optional(),
  helm: z.string().optional(),
  packages: z.record(packageName, lockedPackageSchema),
});

/** Exactly what one source gave. */
export type Pin = z.output<typeof pinSchema>;
export type LockedPackage = z.output<typeof lockedPackageSchema>;
export type Lock = z.output<typeof lockSchema>;
