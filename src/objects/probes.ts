import { type Fields, isFields, type KubeObject, valueAt } from "./object.ts";
import { containersOf } from "./pods.ts";

/** These settings allow 150 s to start, on a node so busy that one answer may take 10 s. */
export const STARTUP_TIMING = { periodSeconds: 5, failureThreshold: 30, timeoutSeconds: 10 } as const;
export const STARTUP_SECONDS = STARTUP_TIMING.periodSeconds * STARTUP_TIMING.failureThreshold;

/** Returns the seconds for which a probe lets a new container fail, with Kubernetes' defaults filled in. */
export function probeBudget(probe: Fields): number {
  const setting = (key: string, fallback: number): number => Number(valueAt(probe, key)) || fallback;
  return setting("initialDelaySeconds", 0) + setting("periodSeconds", 10) * setting("failureThreshold", 3);
}

/** The containers whose liveness probe can kill them while they are still starting. */
export function impatientContainers(object: KubeObject): { container: Fields; liveness: Fields }[] {
  return containersOf(object).flatMap((container) => {
    const liveness = container.livenessProbe;
    const exposed = isFields(liveness) && !isFields(container.startupProbe) && probeBudget(liveness) < STARTUP_SECONDS;
    return exposed ? [{ container, liveness }] : [];
  });
}

/**
 * Adds a startupProbe to each impatient container. It copies the liveness handler and not the readiness one, because a
 * standby replica is not ready until it leads, and would be killed for waiting.
 */
export function withStartupProbes(object: KubeObject): KubeObject {
  if (impatientContainers(object).length === 0) return object;
  const copy = structuredClone(object);
  for (const { container, liveness } of impatientContainers(copy)) {
    const { exec, httpGet, tcpSocket, grpc } = structuredClone(liveness);
    const handler = Object.entries({ exec, httpGet, tcpSocket, grpc }).filter(([, value]) => value);
    container.startupProbe = { ...Object.fromEntries(handler), ...STARTUP_TIMING };
  }
  return copy;
}
