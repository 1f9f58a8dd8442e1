// Argo CD has no order between Applications, but for waves, where one slow Application holds up all later ones. So an
// Application that others wait for creates an empty Namespace last, and each of those first creates a ConfigMap in it.
// That fails, and is retried, until the Namespace exists.

import { sha256 } from "../../base/tree.ts";
import type { KubeObject } from "../../objects/object.ts";
import { ARGO_WAVE } from "../marks.ts";

const GATE_WAVE = -1000;
const MAX_NAME_LENGTH = 63;

/** Argo CD shows this name in the error of an Application that waits. */
export function signalName(subject: string): string {
  const name = `kubegraft-ready-${subject}`;
  return name.length <= MAX_NAME_LENGTH ? name : `${name.slice(0, MAX_NAME_LENGTH - 9)}-${sha256(name).slice(-8)}`;
}

export function signal(name: string, wave: number): KubeObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name, annotations: { [ARGO_WAVE]: String(wave) } } };
}

export function gate(waiting: string, namespace: string): KubeObject {
  const annotations = { [ARGO_WAVE]: String(GATE_WAVE) };
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name: `${waiting}.waits`, namespace, annotations } };
}
