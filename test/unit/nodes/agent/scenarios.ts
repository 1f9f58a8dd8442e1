import { expect } from "vitest";
import type { StandInHost } from "../../../../testbed/cluster/host-root.ts";
import { appConf, type Declared, key, RESTART_APP, UNIT } from "./node.ts";

/** Changes to interrupt, each under `POLICY`. */
export interface Scenario {
  readonly name: string;
  readonly spec: Declared;
  readonly result: "Succeeded" | "Failed";
  /** The commands of an undisturbed run. */
  readonly commands: string[];
}

const ITEMS = {
  units: [{ name: "app.service", content: UNIT, enabled: true }],
  sshKeys: [{ user: "core", keys: [key("ours")] }],
};
const ENABLE = "systemctl enable --no-reload app.service";
const RELOAD = "systemctl daemon-reload";

export const FILES = { "/etc/app/app.conf": "theirs", "/home/core/.ssh/authorized_keys": `${key("theirs")}\n` };

export const SCENARIOS: Scenario[] = [
  {
    name: "a restart",
    spec: { ...ITEMS, ...appConf("ours") },
    result: "Succeeded",
    commands: [ENABLE, RELOAD, RESTART_APP],
  },
  {
    name: "a reboot",
    spec: { kernelArguments: ["iommu=pt"] },
    result: "Succeeded",
    commands: ["update-grub", "systemctl reboot"],
  },
  {
    name: "a failure",
    spec: { ...ITEMS, ...appConf("BROKEN") },
    result: "Failed",
    commands: [
      ENABLE,
      RELOAD,
      RESTART_APP,
      "systemctl disable --no-reload app.service",
      RELOAD,
      "systemctl stop app.service",
    ],
  },
];

export function prepare(host: StandInHost): void {
  host.fail(RESTART_APP, "/etc/app/app.conf");
}

/** An interrupted command may run twice in a row. None may be missing, added or out of order. */
export function expectCommands(host: StandInHost, { commands }: Scenario, when: string): void {
  expect(
    host.commands().filter((command, index, all) => command !== all[index - 1]),
    when,
  ).toEqual(commands);
}

/** All that the agent remembers, but for the name of the turn. */
export function memoryOf(host: StandInHost) {
  const state = JSON.parse(host.read("/var/lib/kubegraft/state.json") ?? "{}");
  return { ...state, outcome: { ...state.outcome, turn: undefined } };
}
