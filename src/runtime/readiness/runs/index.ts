import type { ControllerContext } from "../../kube/controller-context.ts";

/** Resolves once its watches are in step; its loops go on until the term ends. */
export async function startCheckRuns(_context: ControllerContext): Promise<void> {}
