import { customKinds, isCrd } from "../../objects/crds.ts";
import { type KubeObject, textAt } from "../../objects/object.ts";
import { diffSchemas, diffVersions, shortened, versionsOf } from "../changes/schema.ts";
import { groupsOf, sortedSet, without } from "../collections.ts";
import type { ObjectPair, SchemaChange } from "../model.ts";
import { code, listed, type Phrase, plain } from "../phrase.ts";
import { type Risk, risk } from "./catalogue.ts";

/** Matches a resource's status, and that of a template inside it. Only controllers write these. */
const STATUS = /(^|([tT]emplates?|Claims?)(\[\])?\.)status($|[.[])/;
/** Kubernetes never read this field of a volume claim. It left every CRD that embeds one with Kubernetes 1.29. */
const UNUSED_CLAIMS = /(claim|pvc|volume|storage|persist).*\.resources\.claims$/i;

export function narrowsCrd({ before, after }: ObjectPair, schema: readonly SchemaChange[]): Risk[] {
  if (!before || !after || !isCrd(after.object)) return [];
  const felt = narrowings(before.object, after.object, schema).filter(
    ({ path }) => !STATUS.test(path) && !UNUSED_CLAIMS.test(path),
  );
  const facts = (mild: boolean): Phrase[] =>
    factsOf(
      felt.filter(({ isMild = false }) => isMild === mild),
      after.object,
    );
  return [
    ...risk(
      "narrows-crd",
      facts(false),
      "Stored resources may lose fields or stop validating; check yours against these changes first.",
    ),
    ...risk(
      "narrows-crd",
      facts(true),
      "Stored resources keep their fields, but a write that breaks a new rule is refused; check yours against these rules.",
      "medium",
    ),
  ];
}

/** Lists, as plain text, every way in which a new CRD can break stored resources or their clients. */
export function breakingChanges(before: KubeObject, after: KubeObject): string[] {
  const narrowed = narrowings(before, after, diffSchemas(before, after));
  return [...lostVersions(before, after), ...factsOf(narrowed, after)].map(plain);
}

export function lostVersions(before: KubeObject, after: KubeObject): Phrase[] {
  const served = (crd: KubeObject): readonly string[] => customKinds([crd])[0]?.servedVersions ?? [];
  const gone = without(served(before), served(after));
  return gone.length > 0 ? [`no longer serves ${listed(gone.map(code))}`] : [];
}

function narrowings(before: KubeObject, after: KubeObject, schema: readonly SchemaChange[]): SchemaChange[] {
  const versions = versionsOf(after);
  const inUse = ({ version }: SchemaChange): boolean =>
    versions.get(version)?.served !== false || versions.get(version)?.storage === true;
  const narrowing = [...schema.filter(inUse), ...onNewStorage(before, after)].filter(
    ({ change }) => change === "removed" || change === "tightened",
  );
  // Removed fields come first, and shallow fields before deep ones, because people set the shallow ones.
  const weight = ({ change, path }: SchemaChange): number => (change === "removed" ? 0 : 1000) + path.split(".").length;
  return narrowing.sort((a, b) => weight(a) - weight(b));
}

function factsOf(narrowing: readonly SchemaChange[], crd: KubeObject): Phrase[] {
  const versions = versionsOf(crd);
  return groupsOf(narrowing, ({ path }) => path).map((same) => {
    const affected = sortedSet(same.map(({ version }) => version));
    const where = affected.length < versions.size ? ` in ${listed(affected.map(code))}` : "";
    const field = same[0].path === "." ? "the resource" : code(shortened(same[0].path));
    const details = listed([...new Set(same.flatMap(({ gist, detail }) => gist ?? detail ?? []))]);
    return (same[0].change === "removed" ? `loses ${field}` : `${field} ${details}`) + where;
  });
}

/**
 * Compares the old and the new storage version. Without a conversion webhook, a resource that is written again keeps
 * only the fields that the new storage version has.
 */
function onNewStorage(before: KubeObject, after: KubeObject): SchemaChange[] {
  const [old, next] = [before, after].map((crd) =>
    [...versionsOf(crd).values()].find(({ storage }) => storage === true),
  );
  const converts = textAt(after, "spec", "conversion", "strategy") === "Webhook";
  return old && next && old.name !== next.name && !converts ? diffVersions(old, next) : [];
}
