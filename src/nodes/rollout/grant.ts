import type { RolloutFleet } from "./fleet.ts";
import { failureHold, policyHold } from "./hold.ts";
import type { RolloutMember } from "./member.ts";
import { nextInLine } from "./schedule.ts";
import type { Turns } from "./turns.ts";

/** Starts as many turns as the limits allow. No other loop increases the number of turns. */
export async function grantTurns(fleet: RolloutFleet, turns: Turns): Promise<number | undefined> {
  const { intent } = fleet;
  const hold = policyHold(intent, Date.now());
  if (hold) return hold.recheck;
  const next = (): RolloutMember | undefined => {
    const members = fleet.members();
    const stopped = fleet.intent !== intent || policyHold(intent, Date.now()) || failureHold(members);
    return stopped ? undefined : nextInLine(members, intent.settings.maxUnavailable)[0];
  };
  if (!next()) return undefined;
  const [isCurrent] = await Promise.all([fleet.isCurrent(intent), fleet.refreshTurns()]);
  if (!isCurrent) return undefined;
  // Choose the next node again after each write, because nodes keep changing meanwhile.
  for (let member = next(); member?.updateState.is === "pending"; member = next())
    await turns.start(member, member.updateState.plan);
  return undefined;
}
