import { KubegraftError } from "../../../../src/base/errors.ts";
import type { KubeObject } from "../../../../src/objects/object.ts";
import { readDocuments } from "../../../../src/objects/read-yaml.ts";
import { applyObjectPatch } from "../../../../src/patch/object/apply.ts";
import { parseObjectPatches } from "../../../../src/patch/object/parse.ts";

export const objectsOf = (text: string) => readDocuments(text, "objects.yaml").map(({ value }) => value as KubeObject);

export const SHOP = `
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: shop, labels: { app: web, tier: front }, finalizers: [a, b] }
spec:
  replicas: 1
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 1 } }
  template:
    spec:
      tolerations: [{ key: old }]
      volumes: [{ name: data, emptyDir: {} }]
      containers:
        - name: manager
          image: web:1
          args: [--a, --b]
          env: [{ name: HOST, value: db }, { name: URL, value: "http://$(HOST)" }]
          volumeMounts: [{ name: data, mountPath: /data }]
        - { name: proxy, image: proxy:1 }
---
apiVersion: v1
kind: Service
metadata: { name: dns, namespace: shop, labels: { app: dns }, annotations: { a/b: c } }
spec:
  ports: [{ name: tcp, port: 53, protocol: TCP }, { name: udp, port: 53, protocol: UDP }, { name: ntp, port: 123, protocol: UDP }]
---
apiVersion: v1
kind: Secret
metadata: { name: web-login, namespace: shop }
stringData: { password: hunter2 }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: web }
rules: []
`;

/** Applies every patch of a file in turn. */
export function patched(text: string, objects = objectsOf(SHOP)) {
  const warnings: string[] = [];
  const context = { namespace: "shop", notify: ({ message }: { message: string }) => warnings.push(message) };
  const result = parseObjectPatches(text, "p.yaml").reduce(
    (current, patch) => applyObjectPatch(patch, current, context).filter((object) => object !== undefined),
    objects,
  );
  return { objects: result, warnings };
}

/** Returns the error that a patch file causes, as the user reads it. */
export function failure(text: string, objects?: KubeObject[]): string {
  try {
    patched(text, objects);
  } catch (error) {
    if (error instanceof KubegraftError) return `${error.place}: ${error.message}\n${error.hint ?? ""}`;
    throw error;
  }
  throw new Error("the patch applied");
}

/** These functions build patch files for the Deployment in `SHOP`. */
export const onWeb = (patch: string) => `target: { kind: Deployment }\npatch: ${patch}`;
export const onPod = (spec: string) => onWeb(`{ spec: { template: { spec: ${spec} } } }`);
export const onManager = (fields: string) => onPod(`{ containers: [{ name: manager, ${fields} }] }`);
