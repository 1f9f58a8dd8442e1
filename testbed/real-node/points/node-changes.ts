// Helpers for the points that change a node.

import assert from "node:assert/strict";
import { NodeConfig, type NodeConfigSpec } from "../../../src/api/node-config.ts";
import { NodeDisruptionPolicy, POLICY_NAME } from "../../../src/api/node-disruption-policy.ts";
import { NodeState } from "../../../src/api/node-state.ts";
import { objectOf } from "../../cluster/apply.ts";
import { until } from "../../cluster/until.ts";
import type { Guest } from "../guest.ts";
import { QUIET_UNIT, SAMPLE_SERVICE } from "../guest-files.ts";
import { history, stages } from "../history.ts";
import type { Site } from "../site.ts";

const POLICY = objectOf(NodeDisruptionPolicy, POLICY_NAME, {
  files: [
    { path: SAMPLE_SERVICE.setting, actions: [{ type: "Restart", restart: { serviceName: SAMPLE_SERVICE.unit } }] },
  ],
  units: [{ name: QUIET_UNIT, actions: [{ type: "None" }] }],
  rollout: { settleTime: "2s" },
});

export interface Change {
  /** The phases of the change's turn, in order. */
  readonly phases: string[];
  readonly actions: string[] | undefined;
  /** The agent's last message about the execution. */
  readonly message: string | undefined;
}

/** Applies a NodeConfig to one node, waits for the resulting turn to end, and asserts the expected result. */
export async function change(
  site: Site,
  guest: Guest,
  name: string,
  items: Omit<NodeConfigSpec, "nodeSelector">,
  expected: "Succeeded" | "Failed" = "Succeeded",
): Promise<Change> {
  const states = await history(site, NodeState, { fieldSelector: `metadata.name=${guest.name}` });
  const earlier = states[0]?.spec.turn?.id;
  const turns = () => states.flatMap(({ spec: { turn } }) => (turn && turn.id !== earlier ? turn : []));
  const describe = (): string => JSON.stringify({ ...states.at(-1), metadata: undefined }, undefined, 2);
  const nodeSelector = { matchLabels: { "kubernetes.io/hostname": guest.name } };
  await site.apply([POLICY, objectOf(NodeConfig, name, { nodeSelector, ...items })]);

  const { spec, status } = await until(
    () => {
      const state = states.at(-1);
      const ended = turns().length > 0 && (state?.spec.turn?.phase ?? "Failed") === "Failed";
      return ended && state;
    },
    { what: `the turn of ${guest.name} to end`, seconds: 1200, context: describe },
  );
  assert.equal(spec.turn ? "Failed" : status?.execution?.result, expected, describe());
  return {
    phases: stages(turns(), ({ phase }) => phase),
    actions: turns().at(-1)?.actions,
    message: status?.execution?.message,
  };
}

export function bootIdOf(guest: Guest): Promise<string> {
  return guest.run("cat", "/proc/sys/kernel/random/boot_id");
}

export function propertyOf(guest: Guest, unit: string, property: string): Promise<string> {
  return guest.run("systemctl", "show", "--value", `--property=${property}`, unit);
}
