import { z } from "zod";
import { digest, packageName } from "./config/fields.ts";

export const LOCK_VERSION = 1;

const pinSchema = z.strictObject({
  /** The source's address as configured, without any version, credentials or mirror. */
  origin: z.string(),
  /** The chart's name, for a Helm repository. */
  chart: z.string().optional(),
  /** The folder or file that was taken from a repository or an archive. */
  path: z.string().optional(),
  /** The version, tag or branch as upstream publishes it. */
  version: z.string().optional(),
  commit: z
    .string()
    .regex(/^[0-9a-f]{40,64}$/, "must be a full commit id")
    .optional(),
  /** The digest of the OCI manifest. */
  manifest: digest.optional(),
  /** The digest of the archive as it was served. */
  archive: digest.optional(),
  /** The digest of the unpacked files. */
  tree: digest,
});

const lockedPackageSchema = z.strictObject({
  /** One pin for each configured source, in order. */
  sources: z.array(pinSchema),
  /** Chart dependencies that upstream did not bundle, by the folder that they fill. */
  dependencies: z.record(z.string(), pinSchema).optional(),
  /** The digest of the package after its `prepare` steps and before its patches. */
  tree: digest,
});

export const lockSchema = z.strictObject({
  lockVersion: z.literal(LOCK_VERSION),
  kubernetes: z.string().optional(),
  helm: z.string().optional(),
  packages: z.record(packageName, lockedPackageSchema),
});

/** The lock's record of exactly what was fetched from one source. */
export type Pin = z.output<typeof pinSchema>;
export type LockedPackage = z.output<typeof lockedPackageSchema>;
export type Lock = z.output<typeof lockSchema>;
