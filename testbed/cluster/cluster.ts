import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RUNTIME_NAMESPACE } from "../../src/api/names.ts";
import { describeNotice, type Notify } from "../../src/base/notice.ts";
import { KubeClient } from "../../src/kube/client.ts";
import { Connection } from "../../src/kube/connection.ts";
import type { KubeObject } from "../../src/objects/object.ts";
import { type ControlPlane, startControlPlane } from "../../src/system/control-plane/control-plane.ts";
import { applyObjects } from "./apply.ts";
import { AUDIT_FILES, AUDIT_FLAGS, Audit } from "./audit.ts";
import { startControllers } from "./controllers.ts";
import { type FaultProxy, startFaultProxy } from "./fault-proxy.ts";
import { serveLogs } from "./kubelet-logs.ts";
import { Kubelets } from "./kubelets.ts";
import { listenBeside } from "./listen.ts";

const API_SERVER_FLAGS = [
  "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
  // This plugin would briefly taint every new node as not ready, even a node that is ready.
  "--disable-admission-plugins=TaintNodesByCondition",
  "--enable-priority-and-fairness=false",
  "--kubelet-preferred-address-types=InternalIP",
];

const printNotice: Notify = (notice) => console.error(describeNotice(notice));

export interface ClusterOptions {
  /** Objects to apply before the controllers start. The garbage collector takes up to 40 s to notice a later CRD. */
  readonly objects?: readonly KubeObject[];
  /** Extra flags for the servers. They come after the testbed's own flags, and so override them. */
  readonly apiServerFlags?: readonly string[];
  readonly controllerManagerFlags?: readonly string[];
  /** These files are written, by name, to the folder that the servers run in. */
  readonly files?: Readonly<Record<string, string>>;
}

export interface Identity {
  /** The ServiceAccount's namespace. The default is the runtime's namespace. */
  readonly namespace?: string | undefined;
  /** The node to bind the token to, as the token of a pod on that node would be. */
  readonly node?: string | undefined;
  /** A proxy to send requests through. By default they go straight to the API server. */
  readonly through?: FaultProxy | undefined;
}

export interface Cluster {
  readonly plane: ControlPlane;
  /** A client with an administrator's rights. */
  readonly client: KubeClient;
  /** The path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly kubelets: Kubelets;
  readonly audit: Audit;
  /** Aborts when the cluster stops. */
  readonly signal: AbortSignal;
  apply(objects: readonly KubeObject[]): Promise<void>;
  /** Writes a kubeconfig that holds a real token of the ServiceAccount, and returns its path. */
  kubeconfigFor(serviceAccount: string, identity?: Identity): Promise<string>;
  startProxy(): Promise<FaultProxy>;
  restartApiServer(): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a real control plane on loopback, with stand-in kubelets and no nodes. It ends when this process ends. */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  const plane = await startControlPlane(printNotice, {
    apiServerFlags: [...API_SERVER_FLAGS, ...AUDIT_FLAGS, ...(options.apiServerFlags ?? [])],
    files: { ...AUDIT_FILES, ...options.files },
  });
  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  const closingWithUs = <T extends { close(): void }>(server: T): T => {
    signal.addEventListener("abort", () => server.close());
    return server;
  };
  const kubeconfig = writeKubeconfig(plane, plane.url, plane.token);
  const client = new KubeClient(new Connection({ kubeconfig }), signal);
  const kubelets = new Kubelets(client, signal);

  const cluster: Cluster = {
    plane,
    client,
    kubeconfig,
    kubelets,
    signal,
    audit: new Audit(plane.workspace.folder),
    apply: (objects) => applyObjects(client, objects),
    kubeconfigFor: async (account, identity = {}) =>
      writeKubeconfig(plane, (identity.through ?? plane).url, await requestToken(client, account, identity)),
    startProxy: async () => closingWithUs(await startFaultProxy(plane)),
    restartApiServer: plane.restartApiServer,
    stop: () => {
      stopping.abort(new Error("the cluster has stopped"));
      return plane.stop();
    },
  };

  try {
    await cluster.apply(options.objects ?? []);
    await startControllers(plane, kubeconfig, options.controllerManagerFlags ?? [], printNotice);
    kubelets.port = closingWithUs(await listenBeside(plane, serveLogs(kubelets))).port;
    await kubelets.start();
    return cluster;
  } catch (error) {
    await cluster.stop();
    throw error;
  }
}

async function requestToken(
  client: KubeClient,
  account: string,
  { namespace = RUNTIME_NAMESPACE, node }: Identity,
): Promise<string> {
  const boundObjectRef = node && { apiVersion: "v1", kind: "Node", name: node };
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
  const body = { spec: { expirationSeconds: 30 * 24 * 3600, boundObjectRef } };
  return (await client.request<{ status: { token: string } }>("POST", path, { body })).status.token;
}

function writeKubeconfig({ workspace, tls }: ControlPlane, server: string, token: string): string {
  const name = "kubegraft-local";
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster: { server, "certificate-authority": tls.cert } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
  const path = join(workspace.folder, `${randomUUID().slice(0, 8)}.kubeconfig`);
  writeFileSync(path, JSON.stringify(config));
  return path;
}
