// How the rollout stands, in the words of conditions.

import type { Condition } from "../../api/conditions.ts";
import type { RolloutSettings } from "../../api/node-disruption-policy.ts";
import { abbreviate, plural } from "../../base/text.ts";
import { describePlan } from "../rules/plan.ts";
import { failureHold, type Hold } from "./hold.ts";
import { isReady, isUnavailable, type Member } from "./member.ts";
import { limitOf, nextInLine } from "./schedule.ts";

export type Verdict = Pick<Condition, "status" | "reason" | "message">;

export interface Rollout {
  readonly members: readonly Member[];
  readonly settings: RolloutSettings;
  readonly hold: Hold | undefined;
}

export function verdict(holds: boolean, reason: string, message: string): Verdict {
  return { status: holds ? "True" : "False", reason, message };
}

export function isUpdated({ standing, turn }: Member): boolean {
  return standing.is === "updated" && !turn;
}

/** Whether the nodes that are `behind` move, and if not, why. */
export function progressOf(behind: readonly Member[], { members, settings, hold }: Rollout): Verdict {
  if (behind.length === 0) return verdict(false, "Complete", "no node has anything left to do");
  const halt = failureHold(members);
  if (halt) return verdict(false, halt.reason, halt.message);
  const turns = behind.flatMap(({ name, turn }) =>
    turn ? `${name} is ${turn.phase.toLowerCase()} (${turn.message ?? describePlan(turn)})` : [],
  );
  if (turns.length > 0) return verdict(true, "Updating", abbreviate(turns, 3));

  const pending = behind.filter(({ standing }) => standing.is === "pending");
  if (pending.length === 0) return withoutPlans(behind);
  if (hold) return verdict(false, hold.reason, hold.message);
  const waiting = plural(pending.length, "node waits", "nodes wait");
  if (members.some(({ turn }) => turn) || nextInLine(members, settings.maxUnavailable).length > 0)
    return verdict(true, "Updating", `${waiting} for a turn`);
  if (!pending.some(isReady)) return verdict(false, "NodesNotReady", `not ready: ${namesOf(pending)}`);
  const limit = `maxUnavailable is ${limitOf(settings.maxUnavailable, members.length)}`;
  const away = members.filter(isUnavailable);
  return verdict(
    false,
    "MaxUnavailable",
    `${waiting}: ${limit}${away[0] ? `; cordoned or not ready: ${namesOf(away)}` : ""}`,
  );
}

function withoutPlans(behind: readonly Member[]): Verdict {
  const blocked = behind.flatMap(({ name, standing }) => (standing.is === "blocked" ? `${name}: ${standing.why}` : []));
  return blocked.length > 0
    ? verdict(false, "Blocked", abbreviate(blocked, 1))
    : verdict(false, "WaitingForAgents", `no current report from ${namesOf(behind)}`);
}

export function failuresOf(members: readonly Member[]): Verdict {
  const failed = members.filter(({ turn }) => turn?.phase === "Failed");
  const messages = failed.map(({ name, turn }) => `${name}: ${turn?.message}`);
  return verdict(failed.length > 0, failed[0]?.turn?.failure ?? "NoFailure", abbreviate(messages, 3));
}

function namesOf(members: readonly Member[]): string {
  return abbreviate(members.map(({ name }) => name).sort());
}
