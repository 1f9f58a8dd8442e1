// The projects that the scaling benchmark measures. Each project is large in one way.

type Files = Record<string, string>;

export interface Shape {
  /** The larger of the two sizes that are measured. The other is a quarter of it. */
  readonly size: number;
  /** Returns the project's files. `version` is the upstream version, which is 1 before the upgrade and 2 after it. */
  readonly files: (size: number, version: number) => Files;
  /** An edit of every file in `vendor/a`, to be saved as a patch. */
  readonly edit?: (text: string) => string;
  /** Whether the upgrade is expected to stop with a conflict. */
  readonly conflicts?: boolean;
  /** Whether two things grow at once, so that the work is expected to grow as their product. */
  readonly isProduct?: boolean;
}

const times = <T>(count: number, make: (at: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));
const lines = (count: number, make: (at: number) => string): string => `${times(count, make).join("\n")}\n`;
const files = (count: number, make: (at: number) => [string, string]): Files => Object.fromEntries(times(count, make));

const head = (name: string, kind = "ConfigMap", apiVersion = "v1"): string =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n  namespace: a\n`;
const configMap = (name: string, version: number): string =>
  `${head(name)}data:\n  mine: old\n  a: a\n  b: b\n  c: c\n  theirs: v${version}\n`;
const deployment = (name: string, version: number, env = "            - { name: A, value: a }\n"): string =>
  `${head(name, "Deployment", "apps/v1")}spec:
  selector: { matchLabels: { app: ${name} } }
  template:
    metadata: { labels: { app: ${name} } }
    spec:
      serviceAccountName: ${name}
      containers:
        - name: main
          image: app:${version}
          envFrom: [{ configMapRef: { name: ${name} } }]
          env:
${env}`;
const one = (text: string, settings = ""): Files => ({
  "kubegraft.yaml": `packages:\n  a:\n    source: { local: up }\n${settings}`,
  "up/all.yaml": text,
});
const chart = (template: string, settings = ""): Files => ({
  "kubegraft.yaml": `packages:\n  a:\n    source: { local: up }\n${settings}`,
  "up/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n",
  "up/templates/all.yaml": template,
});
const packages = (count: number, version: number, settings: (at: number) => string): Files => ({
  "kubegraft.yaml": `packages:\n${lines(count, (at) => `  p${at}: { source: { local: up/p${at} }${settings(at)} }`)}`,
  ...files(count, (at) => [`up/p${at}/all.yaml`, configMap(`c${at}`, version)]),
});
const edit = (text: string): string => text.replaceAll("old", "new");
const keys = (count: number, theirs: (at: number) => string): string =>
  `${head("c")}data:\n${lines(count, (at) => `  k${at}: ${at % 10 === 0 ? "old" : at % 10 === 5 ? theirs(at) : "x"}`)}`;

export const SHAPES: Record<string, Shape> = {
  "keys and hunks": { size: 20_000, edit, files: (size, version) => one(keys(size, () => `v${version}`)) },
  "conflicting hunks": {
    size: 20_000,
    edit,
    conflicts: true,
    files: (size, version) => one(keys(size, () => "x").replaceAll("old", version === 1 ? "old" : "other")),
  },
  "identical lines": {
    size: 20_000,
    edit,
    files: (size, version) =>
      one(
        `${head("c")}data:\n  v: v${version}\n  text: |\n${lines(size, (at) => (at % 100 === 50 ? "    old" : "    x"))}`,
      ),
  },
  "list items": {
    size: 6000,
    edit,
    files: (size, version) => {
      const env = (value: (at: number) => string): string =>
        lines(size, (at) => `            - name: E${at}\n              value: ${value(at)}`);
      const base = env((at) => (at % 10 === 0 ? "old" : at % 10 === 5 ? `v${version}` : "x"));
      return {
        ...one(deployment("d", 1, base)),
        "patches/a/env.yaml": deployment(
          "d",
          1,
          env(() => `p${version}`),
        ),
      };
    },
  },
  "one long line": {
    size: 800_000,
    edit,
    files: (size, version) =>
      one(`${head("c")}data:\n  a: old${" ".repeat(size)}x\n  b: b\n  c: v${version}${"1 ".repeat(size)}x\n`),
  },
  documents: {
    size: 800,
    edit,
    files: (size, version) => one(lines(size, (at) => `---\n${configMap(`c${at}`, version)}`)),
  },
  workloads: {
    size: 300,
    files: (size, version) =>
      one(
        lines(size, (at) =>
          ["", deployment(`d${at}`, version), configMap(`d${at}`, 1), head(`d${at}`, "ServiceAccount")].join("---\n"),
        ),
      ),
  },
  "items of a List, moved by a step": {
    size: 800,
    files: (size, version) =>
      one(
        `apiVersion: v1\nkind: List\nitems:\n${lines(size, (at) => `- ${configMap(`c${at}`, version).replaceAll("\n", "\n  ")}`)}`,
        "    prepare: [{ moveNamespace: { from: a, to: b } }]\n",
      ),
  },
  files: {
    size: 600,
    edit,
    files: (size, version) => ({ ...one(""), ...files(size, (at) => [`up/${at}.yaml`, configMap(`c${at}`, version)]) }),
  },
  "renamed files": {
    isProduct: true,
    // This is the most renamed files that an update follows, as docs/limits.md says.
    size: 500,
    edit,
    files: (size, version) => ({
      ...one(""),
      ...files(size, (at) => [
        `up/v${version}-${at}.yaml`,
        configMap(`c${at}`, version) + lines(20, (line) => `  k${at}-${line}: x`),
      ]),
    }),
  },
  "object patches and objects": {
    isProduct: true,
    size: 600,
    files: (size, version) => ({
      ...one(lines(size, (at) => `---\n${configMap(`c${at}`, version)}`)),
      "patches/a/all.yaml": lines(size, (at) => `- target: { name: c${at} }\n  patch: { data: { mine: new } }`),
    }),
  },
  "text patches and files": {
    isProduct: true,
    size: 100,
    files: (size, version) => ({
      ...one(""),
      ...files(size, (at) => [`up/${at}.yaml`, configMap(`c${at}`, version)]),
      ...files(size, (at) => [
        `patches/a/${at}.diff`,
        `--- a/${at}.yaml\n+++ b/${at}.yaml\n@@ -6,3 +6,3 @@\n data:\n-  mine: old\n+  mine: new\n   a: a\n`,
      ]),
    }),
  },
  "inline values and aliases": {
    size: 8000,
    files: (size, version) =>
      chart(
        configMap("c", version),
        `    values:\n${lines(size, (at) => `      k${at}: &k${at} x\n      l${at}: *k${at}`)}`,
      ),
  },
  "template actions and blank lines": {
    size: 20_000,
    files: (size, version) => ({
      ...chart(configMap("c", version) + lines(size, () => '{{- $_ := keys (dict "a" 1) -}}')),
      "up/values.yaml": `a: "{{ b }}"${"\n".repeat(10 * size)}`,
    }),
  },
  packages: { size: 200, files: (size, version) => packages(size, version, () => "") },
  "packages in a chain": {
    size: 200,
    files: (size, version) => packages(size, version, (at) => (at > 0 ? `, dependsOn: p${at - 1}` : "")),
  },
};
