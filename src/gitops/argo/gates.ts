// Argo CD can order Applications only by waves, where one slow Application holds up all later ones. So an Application
// that others wait for ends by creating an empty Namespace, its signal. Each waiting Application starts by creating a
// ConfigMap in that Namespace, its gate. Creating the gate fails, and is retried, until the signal exists.

import type { KubeObject } from "../../objects/object.ts";
import { ARGO_WAVE } from "../marks.ts";
import { shortName } from "../names.ts";

const GATE_WAVE = -1000;

/** Names a signal. Argo CD shows this name in the error of a waiting Application. */
export function signalName(subject: string): string {
  return shortName(`kubegraft-ready-${subject}`, { trim: false });
}

export function signal(name: string, wave: number): KubeObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name, annotations: { [ARGO_WAVE]: String(wave) } } };
}

export function gate(waiting: string, namespace: string): KubeObject {
  const annotations = { [ARGO_WAVE]: String(GATE_WAVE) };
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name: `${waiting}.waits`, namespace, annotations } };
}
