import { compareText } from "../../base/text.ts";
import { hasFailedChecks, isReady, isUnavailable, type RolloutMember } from "./member.ts";

export function limitOf(maxUnavailable: number | string, nodes: number): number {
  if (typeof maxUnavailable === "number") return maxUnavailable;
  const percent = Number.parseInt(maxUnavailable, 10);
  return percent === 0 ? 0 : Math.max(1, Math.floor((nodes * percent) / 100));
}

/** Returns the members whose turn may start now, in order. */
export function nextInLine(members: readonly RolloutMember[], maxUnavailable: number | string): RolloutMember[] {
  const limit = limitOf(maxUnavailable, members.length);
  const waiting = members.filter((each) => !each.turn && each.updateState.is === "pending" && isReady(each));
  const ordered = waiting.toSorted((a, b) => rank(a) - rank(b) || compareText(a.name, b.name));
  let turns = members.filter(({ turn }) => turn).length;
  let unavailable = members.filter(isUnavailable).length;
  const chosen: RolloutMember[] = [];
  for (const member of ordered) {
    const cost = isUnavailable(member) ? 0 : 1;
    if (turns >= limit || (cost > 0 && unavailable >= limit)) continue;
    turns++;
    unavailable += cost;
    chosen.push(member);
  }
  return chosen;
}

/** A cordoned node goes first, as it costs no capacity. A known bad node goes last, as it cannot test the change. */
function rank(member: RolloutMember): number {
  if (hasFailedChecks(member)) return 2;
  return isUnavailable(member) ? 0 : 1;
}
