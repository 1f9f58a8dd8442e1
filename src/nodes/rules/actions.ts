export type NodeAction =
  | { readonly type: "None" | "Drain" | "DaemonReload" | "Reboot" }
  | { readonly type: "Reload" | "Restart"; readonly unit: string };

/** Returns the action as plans show it, such as `Drain` or `Restart:containerd.service`. */
export function actionName(action: NodeAction): string {
  return "unit" in action ? `${action.type}:${action.unit}` : action.type;
}

export function needsDrain(actions: readonly string[]): boolean {
  return actions.includes("Drain") || actions.includes("Reboot");
}

/** Whether the actions reload systemd without a drain, which can take the GPUs from running containers. */
export function reloadsUnderWorkloads(actions: readonly string[]): boolean {
  return actions.includes("DaemonReload") && !needsDrain(actions);
}
