// Assigns each object of a package to one of the package's units.

import { KubegraftError } from "../base/errors.ts";
import { remember } from "../base/parallel.ts";
import { didYouMean } from "../base/text.ts";
import { customKinds, isCrd } from "../objects/crds.ts";
import { annotationOf, describeObject, groupKindOf, identityOf, type KubeObject } from "../objects/object.ts";
import { podSpecOf } from "../objects/pods.ts";
import { HOOK_PHASES, type HookPhase, hookPhase, hookWeight } from "./hooks.ts";
import { accountsBoundBy, DISRUPTION_POLICY, NODE_CONFIG, neededBy, providedBy } from "./needs.ts";
import { compareParts, type Part, PHASES, type Phase } from "./units.ts";
import { blockingRules, mustBeAdmitted } from "./webhooks.ts";

const UNIT_ANNOTATION = "kubegraft.dev/unit";

/** An object without pods skips these moves. It syncs as well where it is, and a move would start a hand-over. */
const AVOIDABLE_MOVES = new Set(["pre>main", "main>post", "main>resources", "resources>main"]);

/** Within a unit, both engines would apply a NodeConfig before the policy that says what it may disrupt. */
const FIXED_PHASES = new Map<string, Phase>([
  [DISRUPTION_POLICY, "main"],
  [NODE_CONFIG, "resources"],
]);

/** Decides which unit of its package each object syncs in. `previous` returns its phase in the previous render. */
export function assignParts(
  objects: readonly KubeObject[],
  previous: (object: KubeObject) => Phase | undefined,
): Map<KubeObject, Part> {
  const ownKinds = new Set(customKinds(objects).map(({ groupKind }) => groupKind));
  const rules = blockingRules(objects);
  const natural = (object: KubeObject): Phase => {
    if (isCrd(object) || groupKindOf(object) === "Namespace") return "crds";
    return (
      hookPhase(object) ??
      FIXED_PHASES.get(groupKindOf(object)) ??
      (ownKinds.has(groupKindOf(object)) || mustBeAdmitted(object, rules) ? "resources" : "main")
    );
  };

  const parts = new Map<KubeObject, Part>();
  for (const object of objects) {
    const chosen = chosenPhase(object);
    const [before, phase] = chosen ? [chosen, chosen] : [previous(object), natural(object)];
    parts.set(object, before && !podSpecOf(object) && AVOIDABLE_MOVES.has(`${before}>${phase}`) ? before : phase);
  }
  for (const phase of HOOK_PHASES) orderHooks(parts, phase);
  pullNeedsForward(parts);
  return parts;
}

/** Reads the phase that the user chose by annotation, for example so that a CNI does not wait for its Certificate. */
function chosenPhase(object: KubeObject): Phase | undefined {
  const chosen = annotationOf(object, UNIT_ANNOTATION);
  const phase = PHASES.find((each) => each === chosen);
  if (chosen === undefined || phase) return phase;
  throw new KubegraftError("unknown-unit", `${describeObject(object)} has ${UNIT_ANNOTATION}: ${chosen}`, {
    hint: didYouMean(chosen, PHASES),
  });
}

/** Gives the pods of each further hook weight their own unit, because Flux starts everything in a unit at once. */
function orderHooks(parts: Map<KubeObject, Part>, phase: HookPhase): void {
  const hooks = [...parts].filter(([, part]) => part === phase).map(([object]) => object);
  const weights = [...new Set(hooks.filter(podSpecOf).map(hookWeight))];
  for (const hook of hooks) {
    const earlier = weights.filter((weight) => weight < hookWeight(hook)).length;
    // Hooks without pods may hold state, so they stay in the first unit, where a change of weights cannot move them.
    if (earlier > 0 && podSpecOf(hook)) parts.set(hook, `${phase}.${earlier + 1}`);
  }
}

/** Moves each needed object into the earliest unit that needs it, so that no unit waits for a later unit. */
function pullNeedsForward(parts: Map<KubeObject, Part>): void {
  const providers = new Map<string, KubeObject[]>();
  const bindings = new Map<string, KubeObject[]>();
  for (const object of parts.keys()) {
    for (const name of providedBy(object)) remember(providers, name, () => []).push(object);
    for (const account of accountsBoundBy(object)) remember(bindings, account, () => []).push(object);
  }

  const pull = (object: KubeObject, to: Part, moved: boolean): void => {
    // A ServiceAccount that is moved takes its bindings along. If the chart placed it, the chart placed those too.
    const isUnplaced = (binding: KubeObject): boolean => !hookPhase(binding) && !chosenPhase(binding);
    const rights = moved ? (bindings.get(identityOf(object)) ?? []).filter(isUnplaced) : [];
    for (const needed of [...neededBy(object).flatMap((name) => providers.get(name) ?? []), ...rights]) {
      if (compareParts(parts.get(needed) ?? to, to) <= 0) continue;
      parts.set(needed, to);
      pull(needed, to, true);
    }
  };
  for (const [object, part] of parts) {
    if (part !== "crds") pull(object, part.startsWith("pre") ? "pre" : part, false);
  }
  // Flux dry-runs a whole unit before it creates anything, and the API server admits no Pod until these objects exist.
  for (const pod of [...parts.keys()].filter((object) => groupKindOf(object) === "Pod")) {
    const admitters = neededBy(pod).filter((name) => /^(ServiceAccount|PriorityClass|RuntimeClass)\b/.test(name));
    for (const needed of admitters.flatMap((name) => providers.get(name) ?? []))
      if (parts.get(needed) === parts.get(pod)) parts.set(needed, "pre");
  }
}
