import type { PolicyAction } from "../../api/disruption-fields.ts";
import type { DisruptionPolicySpec } from "../../api/node-disruption-policy.ts";
import { millisecondsOf } from "../../base/duration.ts";
import { rolloutSettings } from "./policy.ts";
import { isTimeZone } from "./window.ts";

/** Returns the mistakes in a spec that the CRD's schema cannot catch, each with the path of its field. */
export function problemsOf(spec: DisruptionPolicySpec): string[] {
  const { maintenanceWindow, drainTimeout, applyTimeout, certifyTimeout } = rolloutSettings(spec);
  const zone = maintenanceWindow?.timeZone ?? "UTC";
  return [
    ...entryProblems("spec", spec),
    ...(spec.pools ?? []).flatMap((pool) => entryProblems(`spec.pools[${pool.name}]`, pool)),
    ...(isTimeZone(zone) ? [] : [`spec.rollout.maintenanceWindow.timeZone: "${zone}" is no IANA time zone`]),
    ...Object.entries({ drainTimeout, applyTimeout, certifyTimeout })
      .filter(([, limit]) => millisecondsOf(limit) === 0)
      .map(([field]) => `spec.rollout.${field}: must be longer than zero`),
  ];
}

function entryProblems(place: string, { files = [], units = [], sshkey }: DisruptionPolicySpec): string[] {
  const lists = [
    ...files.map(({ path, actions }) => ({ field: `files[${path}]`, actions })),
    ...units.map(({ name, actions }) => ({ field: `units[${name}]`, actions })),
    { field: "sshkey", actions: sshkey?.actions ?? [] },
  ];
  return lists.flatMap(({ field, actions }) =>
    actions.flatMap(actionProblems).map((problem) => `${place}.${field}: ${problem}`),
  );
}

function actionProblems({ type, reload, restart }: PolicyAction): string[] {
  const unit = (reload ?? restart)?.serviceName ?? "";
  return unit.includes("@.") ? [`${type} needs an instance of the template ${unit}`] : [];
}
