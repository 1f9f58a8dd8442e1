import YAML from "yaml";

const API_VERSIONS = {
  Deployment: "apps/v1",
  Job: "batch/v1",
  Ingress: "networking.k8s.io/v1",
  Role: "rbac.authorization.k8s.io/v1",
  RoleBinding: "rbac.authorization.k8s.io/v1",
  ClusterRole: "rbac.authorization.k8s.io/v1",
  ValidatingWebhookConfiguration: "admissionregistration.k8s.io/v1",
  CustomResourceDefinition: "apiextensions.k8s.io/v1",
  Certificate: "cert-manager.io/v1",
  Issuer: "cert-manager.io/v1",
  Widget: "example.com/v1",
};

export const object = (kind: string, name: string, fields: object = {}, metadata: object = {}) => ({
  apiVersion: API_VERSIONS[kind] ?? "v1",
  kind,
  metadata: { name, ...metadata },
  ...fields,
});

const podSpec = (pod: object) => ({ containers: [{ name: "main", image: "example.com/app:1" }], ...pod });

export const deployment = (name: string, pod: object = {}) =>
  object("Deployment", name, {
    spec: {
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: { app: name } }, spec: podSpec(pod) },
    },
  });

export const job = (name: string, pod: object = {}, spec: object = {}) =>
  object("Job", name, { spec: { ...spec, template: { spec: podSpec({ restartPolicy: "Never", ...pod }) } } });

export function crd(
  kind: string,
  { group = "example.com", scope = "Namespaced", versions = ["v1"], schema = {} } = {},
) {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true, ...schema };
  return object("CustomResourceDefinition", `${plural}.${group}`, {
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        schema: { openAPIV3Schema },
      })),
    },
  });
}

export const annotated = (given, annotations: object) => ({ ...given, metadata: { ...given.metadata, annotations } });

export const hook = (given, events: string, weight = 0) =>
  annotated(given, { "helm.sh/hook": events, "helm.sh/hook-weight": String(weight) });

export const stream = (...objects: object[]) =>
  objects.map((each) => YAML.stringify(each, { lineWidth: 0, aliasDuplicateObjects: false })).join("---\n");

/** The files of a package of plain manifests. */
export const manifests = (...objects: object[]) => ({ "all.yaml": stream(...objects) });

/** The files of a chart with these templates. */
export const chart = (templates: Record<string, string>, files: Record<string, string> = {}, version = "1.0.0") => ({
  "Chart.yaml": `apiVersion: v2\nname: sample\nversion: ${version}\n`,
  ...Object.fromEntries(Object.entries(templates).map(([name, text]) => [`templates/${name}`, text])),
  ...files,
});

/** A template for a ConfigMap or a Secret whose values are template text. */
export const dataTemplate = (kind: "ConfigMap" | "Secret", name: string, data: Record<string, string>) =>
  `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n  labels:\n    chart: "v{{ .Chart.Version }}"\n${kind === "Secret" ? "stringData" : "data"}:\n` +
  Object.entries(data)
    .map(([key, value]) => `  ${key}: ${value}\n`)
    .join("");
