// The `sync` key of `kubegraft.yaml`: one vocabulary for Flux and Argo CD.

import { z } from "zod";
import { oneOrMany, text } from "./fields.ts";

const duration = z
  .string()
  .regex(/^(?=.*[1-9])(\d+h)?(\d+m)?(\d+s)?$/, "must be a duration, such as 90s, 30m or 1h30m");
const kind = z.string().regex(/^[A-Z][A-Za-z0-9]*$/, "must be a kind, such as Deployment");
const apiVersion = z
  .string()
  .regex(/^([a-z0-9][-a-z0-9.]*\/)?v\d[a-z0-9]*$/, "must be an API version, such as apps/v1");
const statusTest = z
  .string()
  .regex(
    /^(condition=[A-Za-z][-\w./]*|status(\.[A-Za-z]\w*)+=[-\w./: ]+)$/,
    "must be condition=TYPE or status.FIELD=VALUE",
  );

const healthRule = z.strictObject({
  apiVersion: apiVersion.describe("The API version of the kind."),
  kind: kind.describe("The kind that the rule judges."),
  ready: statusTest.describe("When an object is ready: condition=TYPE or status.FIELD=VALUE."),
  failed: statusTest.optional().describe("When an object has failed, in the same form."),
});

const ignoreRule = z.strictObject({
  apiVersion: apiVersion.describe("The API version of the kind."),
  kind: kind.describe("The kind of the objects."),
  name: text.optional().describe("Default: every object of the kind."),
  paths: oneOrMany(z.string().regex(/^\/./, "must be a JSON pointer, such as /spec/replicas")).describe(
    "JSON pointers to the fields.",
  ),
});

export const syncSchema = z.strictObject({
  timeout: duration.optional().describe("How long Flux waits for health. Default: 5m, or 10m for hooks."),
  interval: duration.optional().describe("How often Flux corrects drift. Default: 10m."),
  wait: z
    .boolean()
    .optional()
    .describe("With true, post hooks wait for health too. With false, nothing waits for health."),
  prune: z.boolean().optional().describe("Whether objects that leave git are deleted. Default: true."),
  suspend: z.boolean().optional().describe("Stops syncing, and leaves the objects as they are."),
  serviceAccount: z
    .string()
    .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, "must be the name of a ServiceAccount")
    .optional()
    .describe("The ServiceAccount to apply as, in the engine's namespace."),
  health: z.array(healthRule).optional().describe("How to tell the health of custom kinds."),
  ignore: z.array(ignoreRule).optional().describe("Fields that another controller owns once the object exists."),
});

export type SyncSettings = z.output<typeof syncSchema>;
export type HealthRule = z.output<typeof healthRule>;

/** Merges sync settings. A later layer wins, except that the lists of all layers are joined. */
export function mergeSync(...layers: readonly (SyncSettings | undefined)[]): SyncSettings {
  const given = layers.flatMap((layer) => layer ?? []);
  return {
    ...Object.fromEntries(given.flatMap(Object.entries).filter(([, value]) => value !== undefined)),
    health: given.flatMap(({ health }) => health ?? []),
    ignore: given.flatMap(({ ignore }) => ignore ?? []),
  };
}
