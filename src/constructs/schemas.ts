// Everything that the constructs need zod for. Import this file only through `loadSchemas`.

import type { z } from "zod";
import { crdOf } from "../api/crd.ts";
import type { Kind } from "../api/kind.ts";
import { KINDS } from "../api/kinds.ts";
import { remember } from "../base/parallel.ts";
import { didYouMean } from "../base/text.ts";
import { formatPath } from "../objects/field-path.ts";
import { type FieldPath, type Fields, type KubeObject, valueAt } from "../objects/object.ts";
import { validateObject } from "../objects/schema/validate.ts";
import { explainIssue } from "../project/config/fields.ts";

export { POLICY_NAME } from "../api/node-disruption-policy.ts";

const crds = new Map<Kind, KubeObject>();

export function kindNamed(name: string): Kind {
  return KINDS.find(({ kind }) => kind === name) as Kind;
}

export function definitions(): KubeObject[] {
  return KINDS.map(crdOf);
}

/** Returns the reasons why the API server would refuse the object, worded for its author. */
export function faultsOf(kind: Kind, object: KubeObject): string[] {
  const { error } = kind.version.spec.safeParse(object.spec, { error: explainIssue });
  if (error) return error.issues.flatMap(describeIssue);
  // Some rules exist only in the CRD, such as that a list's keys must be unique.
  const crd = remember(crds, kind, () => crdOf(kind));
  const schema = valueAt(crd, "spec", "versions", 0, "schema", "openAPIV3Schema") as Fields;
  return validateObject(object, schema).map(({ path, problem }) => `${formatPath(path)} ${problem}`);
}

function describeIssue(issue: z.core.$ZodIssue): string[] {
  const path = ["spec", ...issue.path] as FieldPath;
  if (issue.code !== "unrecognized_keys") return [`${formatPath(path)} ${wordsOf(issue)}`];
  const known = issue.message.split(" ");
  return issue.keys.map((key) =>
    `${formatPath([...path, key])} is not a known field. ${didYouMean(key, known) ?? ""}`.trim(),
  );
}

function wordsOf(issue: z.core.$ZodIssue): string {
  if (issue.code !== "too_big" && issue.code !== "too_small")
    return /^(is|must) /.test(issue.message) ? issue.message : "is not valid";
  const limit = issue.code === "too_big" ? `at most ${issue.maximum}` : `at least ${issue.minimum}`;
  if (issue.origin === "array") return `must have ${limit} items`;
  return issue.origin === "string" ? `must have ${limit} characters` : `must be ${limit}`;
}
