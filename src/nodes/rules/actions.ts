export type NodeAction =
  | { readonly type: "None" | "Drain" | "DaemonReload" | "Reboot" }
  | { readonly type: "Reload" | "Restart"; readonly unit: string };

/** As plans show it: `Drain`, `Restart:containerd.service`. */
export function actionName(action: NodeAction): string {
  return "unit" in action ? `${action.type}:${action.unit}` : action.type;
}

export function needsDrain(actions: readonly string[]): boolean {
  return actions.includes("Drain") || actions.includes("Reboot");
}

/** A reload of systemd can take the GPUs from running containers. */
export function reloadsUnderWorkloads(actions: readonly string[]): boolean {
  return actions.includes("DaemonReload") && !needsDrain(actions);
}
