import { Gauge, type Registry } from "prom-client";
import type { RolloutFleet } from "./fleet.ts";
import type { RolloutMember } from "./member.ts";

const STATES = ["updated", "unreported", "blocked", "pending", "updating", "failed"] as const;

/** These gauges are computed at each scrape. They show a halt even when there is no policy to hold a status. */
export function watchMetrics(registry: Registry, fleet: RolloutFleet): void {
  new Gauge({
    name: "kubegraft_configured_nodes",
    help: "Nodes that take part in the rollout, by where they stand.",
    labelNames: ["state"],
    registers: [registry],
    collect() {
      const states = fleet.members().map(stateOf);
      for (const state of STATES) this.set({ state }, states.filter((each) => each === state).length);
    },
  });
  new Gauge({
    name: "kubegraft_drifted_nodes",
    help: "Nodes on which something else has changed an item of a NodeConfig.",
    registers: [registry],
    collect() {
      this.set(fleet.members().filter(({ state }) => state?.status?.drift?.length).length);
    },
  });
}

function stateOf({ turn, updateState }: RolloutMember): (typeof STATES)[number] {
  if (!turn) return updateState.is;
  return turn.phase === "Failed" ? "failed" : "updating";
}
