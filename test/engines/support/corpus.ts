import { cpSync } from "node:fs";
import { schemalessCrd } from "../../../testbed/engines/crds.ts";
import { TestProject } from "../../support/project.ts";
import { shared } from "../../support/shared.ts";

/** A bed for the corpus takes these options. */
export const CORPUS_BED = {
  // The corpus uses these kinds, and renders no CRD for them.
  objects: [
    schemalessCrd("cert-manager.io", "Certificate", "certificates"),
    schemalessCrd("cert-manager.io", "Issuer", "issuers"),
    schemalessCrd("autoscaling.k8s.io", "VerticalPodAutoscaler", "verticalpodautoscalers"),
  ],
  nodeLabels: { "kube-ovn/role": "master" },
  operatorSecrets: [
    "kamaji-etcd/kamaji-etcd-certs",
    "kamaji-etcd/kamaji-etcd-root-client-certs",
    "kubeapps/kubeapps-postgresql",
    "mariadb-operator/mariadb-operator-webhook-ca",
    "mariadb-operator/mariadb-operator-webhook-cert",
    "metallb/metallb-memberlist",
  ],
  operatorStatuses: [
    {
      resource: {
        apiVersion: "operator.victoriametrics.com/v1beta1",
        kind: "VMRule",
        plural: "vmrules",
        namespaced: true,
      },
      status: { updateStatus: "operational" },
    },
  ],
  flags: { "argocd-application-controller": ["--app-resync=120"] },
  // Argo CD locks its cache and reads the whole OpenAPI document again for each event of a CRD, and the corpus has
  // hundreds. A rebuild of the cache drops that backlog.
  env: { "argocd-application-controller": { ARGOCD_CLUSTER_CACHE_RESYNC_DURATION: "30s" } },
};

/** Returns the corpus platform, not yet rendered, without what no cluster could run. */
export function corpusProject() {
  const project = new TestProject();
  cpSync(shared("corpus"), project.root, { recursive: true });
  // The first line is what `init` writes, and the others hold the corpus's own copies of upstream.
  project.write({ ".sourceignore": "/vendor/\n/charts/\n/manifests/\n" });
  project.reconfigure(({ packages }) => {
    // This chart would put the CRDs of Flux 2.2 in the place of those that the running Flux needs.
    delete packages.flux2;
    // With default values, the API server refuses both of velero's locations.
    packages.velero.values = { backupsEnabled: false, snapshotsEnabled: false };
  });
  return project;
}
