import { setTimeout as sleep } from "node:timers/promises";
import { KubegraftError } from "../../../base/errors.ts";
import { commandFailure, type Programs } from "./programs.ts";

/** `fixed` is a unit that `enable` and `disable` do not affect, such as one with no `[Install]` section. */
export type Enablement = "enabled" | "disabled" | "masked" | "not-found" | "fixed";

const ENABLEMENTS = new Map<string, Enablement>([
  ["enabled", "enabled"],
  ["not-found", "not-found"],
  ...["disabled", "enabled-runtime", "linked", "linked-runtime"].map((word) => [word, "disabled"] as const),
  ...["masked", "masked-runtime"].map((word) => [word, "masked"] as const),
  ...["static", "indirect", "alias", "generated", "transient"].map((word) => [word, "fixed"] as const),
]);

const NOT_LOADED = 5;

export async function enablementOf(programs: Programs, unit: string): Promise<Enablement> {
  const ended = await programs.attempt("systemctl", "is-enabled", ...named(unit));
  const enablement = ENABLEMENTS.get(ended.stdout.trim());
  if (enablement) return enablement;
  // Before version 253, systemd reports a missing unit only on stderr.
  if (/unit file state.*No such file/.test(ended.stderr)) return "not-found";
  throw commandFailure(ended);
}

export async function setEnabled(programs: Programs, unit: string, enabled: boolean): Promise<void> {
  // Without the flag systemd reloads, which can take GPUs from running containers.
  await programs.run("systemctl", enabled ? "enable" : "disable", "--no-reload", ...named(unit));
}

export async function isLoaded(programs: Programs, unit: string): Promise<boolean> {
  return (await propertiesOf(programs, unit)).LoadState === "loaded";
}

/** Restarts or reloads a unit. systemd calls most services started once they fork, so it checks after `settleTime`. */
export async function refresh(
  programs: Programs,
  verb: "restart" | "reload",
  unit: string,
  settleTime: number,
): Promise<void> {
  await programs.run("systemctl", verb, ...named(unit));
  await sleep(settleTime);
  const { ActiveState, SubState, Result } = await propertiesOf(programs, unit);
  if (ActiveState === "failed" || (SubState === "auto-restart" && Result !== "success"))
    throw new KubegraftError("service-failed", `${unit} failed after its ${verb} (${Result})`);
}

export async function stop(programs: Programs, unit: string): Promise<void> {
  const ended = await programs.attempt("systemctl", "stop", ...named(unit));
  if (ended.status !== 0 && ended.status !== NOT_LOADED) throw commandFailure(ended);
}

/** Resets a unit's start limit, which a service that has just failed several times has used up. */
export async function forgetFailures(programs: Programs, unit: string): Promise<void> {
  await programs.attempt("systemctl", "reset-failed", ...named(unit));
}

export async function requestReboot(programs: Programs): Promise<void> {
  const ended = await programs.attempt("systemctl", "reboot");
  if (ended.status === 0) return;
  // A shutdown in progress kills or refuses the command. It has really failed only if the system reports that it is up.
  const { stdout } = await programs.attempt("systemctl", "is-system-running");
  if (/^(running|degraded|starting|maintenance)$/m.test(stdout)) throw commandFailure(ended);
}

async function propertiesOf(programs: Programs, unit: string): Promise<Record<string, string | undefined>> {
  const shown = await programs.run(
    "systemctl",
    "show",
    "--property=LoadState,ActiveState,SubState,Result",
    ...named(unit),
  );
  return Object.fromEntries(shown.split("\n").map((line) => line.split("=")));
}

/** Puts `--` before a unit such as `-.mount`, which would otherwise be read as an option. */
function named(unit: string): string[] {
  return unit.startsWith("-") ? ["--", unit] : [unit];
}
