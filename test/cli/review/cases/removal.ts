// These cases try the risks of objects that go or change their owner.

import { annotated, crd, deployment, object } from "../../../support/manifests.ts";
import { kind, rendered, set } from "../../../support/reviewing.ts";

const PROTECTED = { "kustomize.toolkit.fluxcd.io/prune": "disabled" };
const AFTER_ROOT = { dependsOn: [{ name: "kubegraft.root" }] };
const app = deployment("app");
const claim = object("PersistentVolumeClaim", "data");
const database = kind("postgresql.cnpg.io/v1", "Cluster");
const settings = object("ConfigMap", "settings");
const statefulSet = { ...app, kind: "StatefulSet" };

const inUnit = (part: string, ...objects: object[]) => rendered(objects, { folder: `packages/app/${part}` });
const flux = (spec: object = {}, namespace = "flux-system") =>
  rendered(
    [
      kind(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        { spec: { path: "./rendered/default/packages/app/main", prune: true, ...spec } },
        { namespace },
      ),
    ],
    { folder: "flux" },
  );
const holding = (units: object) => ({ ...units, ...rendered([claim]) });
const standIn = (owner: string) => ({ [`rendered/default/overlays/${owner}/moved.yaml`]: JSON.stringify(claim) });
const application = kind("argoproj.io/v1alpha1", "Application", {
  spec: { source: { path: "rendered/default/packages/app/main" }, syncPolicy: { automated: { prune: true } } },
});
const argo = rendered([application], { folder: "argo" });
const cascading = rendered([set(application, "metadata.finalizers", ["resources-finalizer.argocd.argoproj.io"])], {
  folder: "argo",
});

export const REMOVAL = {
  "deletes-crd": [
    ["a removed CRD", [crd("Widget")], [], /pruning is not disabled.*Flux will delete it/],
    ["a removed CRD that is protected", [annotated(crd("Widget"), PROTECTED)], [], /pruning is disabled.*stays/],
    [
      "a dropped version",
      [crd("Widget", { versions: ["v2", "v1"] })],
      [crd("Widget", { versions: ["v2"] })],
      /no longer serves v1/,
    ],
    [
      "a version switched off",
      [crd("Widget")],
      [set(crd("Widget"), "spec.versions.0.served", false)],
      /no longer serves v1/,
    ],
    ["a new version", [crd("Widget")], [crd("Widget", { versions: ["v1", "v2"] })]],
    [
      "a dropped version that was not served",
      [set(crd("Widget", { versions: ["v2", "v1"] }), "spec.versions.1.served", false)],
      [crd("Widget", { versions: ["v2"] })],
    ],
    [
      "a CRD that another package takes over",
      rendered([crd("Widget")]),
      rendered([crd("Widget")], { folder: "packages/other/crds" }),
    ],
  ],
  "deletes-data": [
    ["a Namespace", [object("Namespace", "app")], [], /is not disabled.*everything in it/],
    ["a claim", [claim], [], /is not disabled/],
    ["a protected claim", [annotated(claim, PROTECTED)], [], /is disabled/],
    [
      "a claim in a unit that does not prune",
      { ...flux({ prune: false }), ...rendered([claim]) },
      flux({ prune: false }),
      /is disabled/,
    ],
    [
      "a claim that only Flux spares",
      { ...flux(), ...argo, ...rendered([annotated(claim, PROTECTED)]) },
      { ...flux(), ...argo },
      /for it Argo CD will delete/,
    ],
    ["a StatefulSet", [statefulSet], [], /leaving their volume claims/],
    [
      "a StatefulSet that owns its claims",
      [set(statefulSet, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted", "Delete")],
      [],
      /pods and their volume claims/,
    ],
    [
      "a claim whose unit stops pruning in time",
      { ...flux(AFTER_ROOT), ...rendered([claim]) },
      flux({ ...AFTER_ROOT, prune: false }),
      /is disabled/,
    ],
    [
      "a claim whose unit may stop pruning too late",
      { ...flux(), ...rendered([claim]) },
      flux({ prune: false }),
      /Flux will/,
    ],
    ["a claim whose unit starts to prune", { ...flux({ prune: false }), ...rendered([claim]) }, flux(), /Flux will/],
    [
      "a claim that goes with a suspended unit",
      { ...flux({ suspend: true }), ...rendered([claim]) },
      {},
      /is disabled/,
    ],
    ["a database cluster", [database], [], /Flux will delete it, and with it any data/],
    ["a kept database cluster", [annotated(database, PROTECTED)], [], /is disabled.*stays in the cluster/],
    ["a resource that is not to be kept", [annotated(database, { "kubegraft.dev/keep": "false" })], [], /will delete/],
    ["a resource that asks for storage", [object("Widget", "w", { spec: { storage: {} } })], [], /any data/],
    [
      "a resource without data, which Helm keeps",
      [annotated(object("Widget", "w"), { "helm.sh/resource-policy": "keep" })],
      [],
    ],
    ["a CRD, which has a risk of its own", [crd("Database")], []],
    ["a Deployment", [app], []],
    ["another group's Namespace", [kind("example.com/v1", "Namespace")], []],
    ["a claim that moves", inUnit("main", claim), inUnit("pre", claim)],
  ],
  "moves-owner": [
    ["a move between units", inUnit("main", claim), inUnit("pre", claim), /from unit app to app\.pre/],
    [
      "protection that comes with the move",
      inUnit("main", claim),
      inUnit("pre", annotated(claim, PROTECTED)),
      /first merge/,
    ],
    ["a unit in a new namespace", holding(flux()), holding(flux({}, "gitops")), /renamed to gitops\/it.*prune: false/],
    [
      "a move with a stand-in for one engine",
      holding({ ...flux(), ...argo }),
      { ...flux(), ...argo, ...standIn("flux.it"), ...inUnit("pre", claim) },
      /app\.pre Argo CD can delete/,
    ],
    [
      "a stand-in whose owner goes",
      holding(flux()),
      { ...standIn("flux.it"), ...inUnit("pre", claim) },
      /app\.pre Flux can delete/,
    ],
    [
      "a unit that turns to another folder",
      holding(flux()),
      holding(flux({ path: "./rendered/default/packages/app/pre" })),
      /lets go of 1 object/,
    ],
    [
      "a move with a stand-in for each engine",
      holding({ ...flux(), ...argo }),
      { ...flux(), ...argo, ...standIn("flux.it"), ...standIn("argo.it"), ...inUnit("pre", claim) },
    ],
    [
      "a unit that goes and holds only kept objects",
      { ...flux(), ...rendered([annotated(claim, PROTECTED)]) },
      { ...flux({}, "gitops"), ...rendered([annotated(claim, PROTECTED)]) },
    ],
    [
      "a move that was protected at BASE",
      inUnit("main", annotated(claim, PROTECTED)),
      inUnit("pre", annotated(claim, PROTECTED)),
    ],
    [
      "a move out of a unit that does not prune",
      { ...flux({ prune: false }), ...inUnit("main", claim) },
      { ...flux({ prune: false }), ...inUnit("pre", claim) },
    ],
    ["a renamed unit that orphans", holding(flux({ deletionPolicy: "Orphan" })), holding(flux({}, "gitops"))],
    ["a unit that goes with its objects", { ...flux(), ...rendered([claim]) }, {}],
    [
      "an engine that is switched off",
      { ...flux(), ...cascading, ...rendered([claim]) },
      { ...flux(), ...rendered([claim]) },
      /is removed, while its objects stay.*deletes the objects/,
    ],
    ["a unit that goes and orphans", { ...argo, ...rendered([claim]) }, rendered([claim])],
    [
      "a renamed unit over a whole package",
      holding(flux({ path: "rendered/default/packages/app/" })),
      holding(flux({ path: "./rendered/default/packages/app" }, "gitops")),
      /renamed to gitops\/it/,
    ],
    [
      "a move within a unit over a whole package",
      { ...flux({ path: "rendered/default/packages/app" }), ...inUnit("main", claim) },
      { ...flux({ path: "rendered/default/packages/app" }), ...inUnit("pre", claim) },
    ],
    [
      "a move between files",
      rendered([settings]),
      { "rendered/default/packages/app/main/x.yaml": JSON.stringify(settings) },
    ],
  ],
};
