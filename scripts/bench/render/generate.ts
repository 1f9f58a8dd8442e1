// A platform of made-up charts, with the proportions of real ones: most are small, a few hold large CRDs, some generate
// a password, and all have a good deal of template text.

import { type Tree, type TreeFile, textFile } from "../../../src/base/tree.ts";
import type { Fields } from "../../../src/objects/object.ts";
import { writeYaml } from "../../../src/objects/write-yaml.ts";

const COMPONENTS = 4;
/** How many CRDs the charts have, in turn. */
const CRDS = [0, 2, 0, 12, 0, 1, 0, 0, 20];

const LABELS = `{{- define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}
`;

function object(apiVersion: string, kind: string, name: string, body: string): string {
  const metadata = `  name: {{ .Release.Name }}-${name}\n  labels:\n    {{- include "labels" . | nindent 4 }}`;
  return `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n${metadata}\n${body}\n`;
}

function component(name: string): Record<string, string> {
  const optional = ["nodeSelector", "tolerations", "affinity", "securityContext", "topologySpreadConstraints"].map(
    (key) => `      {{- with .Values.${key} }}\n      ${key}:\n        {{- toYaml . | nindent 8 }}\n      {{- end }}`,
  );
  const pod = `spec:
  selector: { matchLabels: { app: ${name} } }
  template:
    metadata:
      labels: { app: ${name} }
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ .Release.Name }}-${name}
${optional.join("\n")}
      containers:
        - name: ${name}
          image: "example.com/${name}:{{ .Chart.AppVersion }}"
          env:
            {{- range $key, $value := .Values.settings }}
            - { name: {{ upper $key }}, value: {{ quote $value }} }
            {{- end }}`;
  const rules = "rules: [{ apiGroups: [''], resources: [pods, services], verbs: [get, list, watch] }]";
  return {
    [`templates/${name}/deployment.yaml`]: object("apps/v1", "Deployment", name, pod),
    [`templates/${name}/service.yaml`]: object(
      "v1",
      "Service",
      name,
      `spec: { selector: { app: ${name} }, ports: [{ port: 80 }] }`,
    ),
    [`templates/${name}/account.yaml`]: object("v1", "ServiceAccount", name, ""),
    [`templates/${name}/role.yaml`]: object("rbac.authorization.k8s.io/v1", "ClusterRole", name, rules),
  };
}

function schema(depth: number, path: string): Fields {
  const description = `The ${path} of the resource.\nIt is optional, and takes the controller's default when left out.`;
  if (depth === 0) return { type: "string", description };
  const fields = ["alpha", "beta", "gamma", "delta"].map((key) => [key, schema(depth - 1, `${path}.${key}`)]);
  return { type: "object", description, properties: Object.fromEntries(fields) };
}

function crd(group: string, kind: string): string {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: "object", properties: { spec: schema(4, `${group} ${kind}`) } };
  return writeYaml({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural },
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  });
}

function chart(name: string, index: number): Record<string, string> {
  const settings = Object.fromEntries(Array.from({ length: 20 }, (_, key) => [`setting${key}`, `value ${key}`]));
  const files: Record<string, string> = {
    "Chart.yaml": writeYaml({ apiVersion: "v2", name, version: "1.0.0", appVersion: "1.0.0" }),
    "values.yaml": writeYaml({ podAnnotations: {}, nodeSelector: { pool: "platform" }, settings }),
    "templates/_labels.tpl": LABELS,
  };
  for (let each = 0; each < COMPONENTS; each++) Object.assign(files, component(`part${each}`));
  // Half of the charts have their CRDs among the templates, where helm parses them.
  for (let each = 0; each < (CRDS[index % CRDS.length] ?? 0); each++)
    files[`${index % 2 ? "templates" : "crds"}/kind${each}.yaml`] = crd(`${name}.example.com`, `Kind${each}`);
  if (index % 7 === 0)
    files["templates/secret.yaml"] = object(
      "v1",
      "Secret",
      "login",
      "stringData: { password: {{ randAlphaNum 20 | quote }} }",
    );
  return files;
}

export function generatedPlatform(count: number): Tree {
  const files = new Map<string, TreeFile>();
  const packages: Fields = {};
  for (let index = 0; index < count; index++) {
    const name = `app${index}`;
    packages[name] = { source: { local: `charts/${name}` }, secrets: "plain" };
    for (const [path, text] of Object.entries(chart(name, index))) files.set(`charts/${name}/${path}`, textFile(text));
  }
  return files.set("kubegraft.yaml", textFile(writeYaml({ kubernetes: "1.34", packages })));
}
