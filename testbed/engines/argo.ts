import { writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { KubeObject } from "../../src/objects/object.ts";
import { findTool } from "../../src/system/tools/find.ts";
import { namespaceObject } from "./accounts.ts";
import { readCrds } from "./crds.ts";
import { freePort, HOST } from "./network.ts";
import type { Launch, Processes } from "./processes.ts";
import { programPath } from "./programs.ts";

export const ARGO_NAMESPACE = "argocd";

const PLUGIN = "sops";

/** The plugin decrypts its own copy of the unit's folder, and then builds it. */
const DECRYPT = `set -e
for file in $(grep -rl '^sops:' .); do sops decrypt --in-place "$file"; done
kustomize build .`;

/** The settings of a stock Argo CD install that matter to the tests. A stock install has no health script. */
const SETTINGS = {
  "resource.customizations.ignoreResourceUpdates.all": JSON.stringify({ jsonPointers: ["/status"] }),
  "resource.customizations.ignoreResourceUpdates.argoproj.io_Application": JSON.stringify({
    jqPathExpressions: ['.metadata.annotations."argocd.argoproj.io/refresh"', ".operation"],
  }),
  "resource.exclusions": JSON.stringify([
    { apiGroups: ["", "discovery.k8s.io"], kinds: ["Endpoints", "EndpointSlice"] },
    { apiGroups: ["coordination.k8s.io"], kinds: ["Lease"] },
    { apiGroups: ["certificates.k8s.io"], kinds: ["CertificateSigningRequest"] },
    { apiGroups: ["cert-manager.io"], kinds: ["CertificateRequest"] },
  ]),
};

/** Returns the objects that must exist before Argo CD starts. */
export function argoObjects(crdFolder: string): KubeObject[] {
  const metadata = (name: string) => ({
    name,
    namespace: ARGO_NAMESPACE,
    labels: { "app.kubernetes.io/part-of": "argocd" },
  });
  return [
    ...readCrds(crdFolder, ["application-crd.yaml", "appproject-crd.yaml"]),
    namespaceObject(ARGO_NAMESPACE),
    { apiVersion: "v1", kind: "ConfigMap", metadata: metadata("argocd-cm"), data: SETTINGS },
    { apiVersion: "v1", kind: "Secret", metadata: metadata("argocd-secret"), stringData: { "server.secretkey": "x" } },
    {
      apiVersion: "argoproj.io/v1alpha1",
      kind: "AppProject",
      metadata: metadata("default"),
      spec: {
        sourceRepos: ["*"],
        sourceNamespaces: ["*"],
        destinations: [{ server: "*", namespace: "*" }],
        clusterResourceWhitelist: [{ group: "*", kind: "*" }],
      },
    },
  ];
}

/** Starts Redis, the sops plugin, repo-server and application-controller. */
export async function startArgo(processes: Processes, kubeconfig: string, ageKey: string): Promise<void> {
  const [redis, repo, repoMetrics, metrics, unused] = await Promise.all([
    freePort(),
    freePort(),
    freePort(),
    freePort(),
    freePort(),
  ]);
  const tools = await Promise.all([findTool("kustomize", () => {}), findTool("sops", () => {})]);
  const helpers = [...tools.map(({ path }) => path), programPath("git-verify-wrapper.sh")];
  const sockets = processes.folder("plugins");
  const start = ({ name, env, ...launch }: Omit<Launch, "program">): Promise<void> =>
    processes.start({
      ...launch,
      name,
      program: programPath("argocd"),
      env: {
        ARGOCD_BINARY_NAME: name,
        ARGOCD_PLUGINSOCKFILEPATH: sockets,
        PATH: [...helpers.map(dirname), process.env.PATH].join(delimiter),
        ...env,
      },
    });

  await processes.start({
    name: "redis-server",
    program: programPath("redis-server"),
    args: ["--bind", HOST, "--port", `${redis}`, "--save", "", "--appendonly", "no"],
    listensOn: redis,
  });
  await Promise.all([
    start({
      name: "argocd-cmp-server",
      args: [`--config-dir-path=${writePlugin(processes)}`],
      env: { SOPS_AGE_KEY: ageKey },
      listensOn: join(sockets, `${PLUGIN}.sock`),
    }),
    start({
      name: "argocd-repo-server",
      args: [
        `--address=${HOST}`,
        `--port=${repo}`,
        `--metrics-address=${HOST}`,
        `--metrics-port=${repoMetrics}`,
        `--redis=${HOST}:${redis}`,
        "--revision-cache-expiration=2s",
        "--disable-tls",
        "--client-ca-path=",
      ],
      env: {
        ARGOCD_GPG_ENABLED: "false",
        ARGOCD_ASK_PASS_SOCK: join(processes.folder("askpass"), "sock"),
        ARGOCD_TLS_DATA_PATH: processes.folder("empty"),
        ARGOCD_SSH_DATA_PATH: processes.folder("empty"),
      },
      listensOn: repo,
    }),
    start({
      name: "argocd-application-controller",
      args: [
        `--namespace=${ARGO_NAMESPACE}`,
        // Tests share a bed by keeping their Applications in namespaces of their own.
        "--application-namespaces=*",
        // Argo CD can miss that a new CRD is established, and then notices only at its next resync.
        "--app-resync=20",
        "--app-resync-jitter=0",
        `--redis=${HOST}:${redis}`,
        `--repo-server=${HOST}:${repo}`,
        "--repo-server-plaintext",
        `--commit-server=${HOST}:${unused}`,
        `--metrics-port=${metrics}`,
        "--persist-resource-health",
      ],
      env: { KUBECONFIG: kubeconfig, ARGOCD_FAKE_IN_CLUSTER: "true", ARGOCD_SYNC_WAVE_DELAY: "1" },
      listensOn: metrics,
    }),
  ]);
}

function writePlugin(processes: Processes): string {
  const folder = processes.folder("plugin-settings");
  const plugin = {
    apiVersion: "argoproj.io/v1alpha1",
    kind: "ConfigManagementPlugin",
    metadata: { name: PLUGIN },
    spec: { generate: { command: ["sh", "-c", DECRYPT] } },
  };
  writeFileSync(join(folder, "plugin.yaml"), JSON.stringify(plugin));
  return folder;
}
