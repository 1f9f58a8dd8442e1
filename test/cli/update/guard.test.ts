import { describe, expect, it } from "vitest";
import { chart, crd, dataTemplate, manifests, object } from "../../support/manifests.ts";
import { localProject } from "../../support/project.ts";

const reading = (keys: Record<string, string>) =>
  dataTemplate(
    "ConfigMap",
    "c",
    Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, `"{{ .Values.${key} }}"`])),
  );
const version = (template: string, defaults: string, more: Record<string, string> = {}) =>
  chart({ "c.yaml": template, ...more }, { "values.yaml": defaults });

async function upgrading(old: Record<string, string>, next: Record<string, string>, values: string) {
  const project = localProject({ a: old }, { a: { valuesFiles: ["values.yaml"], secrets: "plain" } });
  project.write({ "values.yaml": values });
  await project.ok("update");
  project.replace("upstream/a", next);
  return project;
}

describe("the guard of values", () => {
  it("stops at a renamed key with its line and successor, until the key is corrected", async () => {
    const project = await upgrading(
      version(reading({ size: "size", tag: "image.tag" }), "size: 1\nimage: { tag: 1.0.0 }\n"),
      version(reading({ size: "size", tag: "server.image.tag" }), "size: 1\nserver: { image: { tag: 2.0.0 } }\n"),
      "size: 3\nimage:\n  tag: 1.0.5\n",
    );
    const message = await project.refuses(1, "update");
    expect(message).toContain("values.yaml:3: the value image.tag has no effect in the new version");
    expect(message).toContain("used to change ConfigMap c; it may now be server.image.tag");
    expect(message).not.toMatch(/size|1\.0\.5/);
    project.write({ "values.yaml": "size: 3\nserver: { image: { tag: 1.0.5 } }\n" });
    expect((await project.ok("update")).stderr).toBe("");
  });

  it("finds a key that a new condition turns off, and one below another switch", async () => {
    const defaults = "web: { enabled: false, encrypt: false, debug: true, size: 1 }\n";
    const gated = (template: string) => `{{ if .Values.web.enabled }}\n${template}{{ end }}`;
    const old = reading({ encrypt: "web.encrypt", debug: "web.debug", size: "web.size" });
    const next = old.replace(
      /\{\{ (\.Values\.web\.(encrypt|debug)) \}\}/g,
      "{{ if .Values.tuning }}{{ $1 }}{{ else }}auto{{ end }}",
    );
    const project = await upgrading(
      version(gated(old), defaults),
      version(gated(next), defaults),
      "web: { enabled: true, encrypt: true, debug: false, size: 2 }\n",
    );
    expect((await project.refuses(1, "update")).match(/(?<=the value )\S+/g)?.sort()).toEqual([
      "web.debug",
      "web.encrypt",
    ]);
    expect((await project.ok("update", "--accept-effect")).stderr).toMatch(
      /warning: a: values.yaml:1: the value web.encrypt/,
    );
  });

  it("passes a value that became the default, turned off what is gone, moved to another field or never worked", async () => {
    const extra = `{{ if .Values.psp }}\n${dataTemplate("ConfigMap", "psp", { a: "b" })}{{ end }}`;
    const project = await upgrading(
      version(reading({ mode: "mode", size: "size" }), "mode: slow\nsize: 1\npsp: true\n", { "psp.yaml": extra }),
      version(`${reading({ count: "size" })}  mode: fast\n`, "size: 1\n"),
      "mode: fast\nsize: 3\npsp: false\ntypo: 1\n",
    );
    expect((await project.ok("update")).stderr).toBe("");
  });

  it("finds a key that the old chart required, in a chart that generates values inside tpl", async () => {
    const random = '  id: {{ tpl "{{ randAlpha 8 }}" . }}\n';
    const project = await upgrading(
      version(`${reading({ zone: 'zone | required "zone"' })}${random}`, ""),
      version(`${reading({ zone: 'region | default "none"' })}${random}`, ""),
      "zone: east\n",
    );
    expect(await project.refuses(1, "update")).toContain("the value zone has no effect");
  });

  it("sees through versions, look-alike annotations and switches that hide each other, and only stops where it must", async () => {
    const withRole = (key: string) =>
      `${reading({ a: "none" })}`.replace(
        "metadata:",
        `metadata:\n  annotations: { vault.hashicorp.com/role: "{{ .Values.${key} }}" }`,
      );
    const image = (tag: string, key: string) =>
      dataTemplate("ConfigMap", "c", { image: `"web:${tag}{{ with .Values.${key} }}-{{ . }}{{ end }}"` });
    const hidden = (key: string) =>
      `${reading({ a: "none" })}{{ if not .Values.builtin }}{{ if .Values.${key} }}  anonymous: "on"{{ end }}{{ end }}`;
    const cases = {
      role: [
        version(withRole("role"), "role: admin"),
        version(withRole("vaultRole"), "vaultRole: admin"),
        { role: "reader" },
      ],
      variant: [version(image("1.2.3", "variant"), ""), version(image("1.3.0", "flavour"), ""), { variant: "fips" }],
      hidden: [
        version(hidden("guests"), "builtin: true\nguests: true"),
        version(hidden("visitors"), "builtin: true\nvisitors: true"),
        { builtin: false, guests: false },
      ],
      default: [
        version(reading({ old: "tls" }), "tls: false"),
        version(reading({ new: "tls" }), "tls: true"),
        { tls: true },
      ],
      both: [
        version(reading({ a: 'host | required ""' }), ""),
        version(reading({ a: 'dbHost | required ""' }), ""),
        { host: "db", dbHost: "db" },
      ],
      type: [version(reading({ a: "token | first" }), ""), version(reading({ a: "token" }), ""), { token: ["x"] }],
    };
    const each = (pick) => Object.fromEntries(Object.entries(cases).map(([name, given]) => [name, pick(given)]));
    const project = localProject(
      each(([old]) => old),
      each(([, , values]) => ({ values })),
    );
    await project.ok("update");
    for (const [name, [, next]] of Object.entries(cases)) project.replace(`upstream/${name}`, next);
    project.reconfigure(({ packages }) => Object.assign(packages.type, { values: { token: "hunter2" } }));
    const { packages } = await project.json("update");
    expect(Object.fromEntries(packages.map(({ name, error }) => [name, error?.message]))).toEqual({
      role: expect.stringContaining("the value role has no effect"),
      variant: expect.stringContaining("the value variant has no effect"),
      hidden: expect.stringContaining("the value guests has no effect"),
      type: expect.stringMatching(/^(?!.*hunter2).*old version fails with them .*c\.yaml:\d+/),
    });
  });

  it("does not let an upgrade through unguarded when it renders only with a dependency's new APIs", async () => {
    const needing = `{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "no API" }}{{ end }}`;
    const project = localProject(
      { a: version(reading({ size: "size" }), ""), b: manifests(object("ConfigMap", "b")) },
      { a: { dependsOn: ["b"], values: { size: 3 } } },
    );
    await project.ok("update");
    project.replace("upstream/a", version(needing + reading({ size: "count" }), ""));
    project.replace("upstream/b", manifests(crd("Widget")));
    expect((await project.exits(1, "update")).stderr).toContain("a: its patches and values cannot be guarded");
    expect(await project.refuses(1, "update")).toContain("the value size has no effect");
  });

  it("shows the new lines of NOTES.txt, without secrets", async () => {
    const secret = dataTemplate("Secret", "s", { token: "{{ .Values.token }}" });
    const notes = "Version {{ .Chart.Version }} is installed.\n";
    const more =
      "{{ if .Values.password }}DEPRECATED: {{ .Values.password }}, {{ .Values.password | b64enc }}, {{ .Values.password | urlquery }}, {{ .Values.pin }} and {{ .Values.token }}{{ end }}\n";
    const project = await upgrading(
      chart({ "s.yaml": secret, "NOTES.txt": notes }, { "values.yaml": "token: t0ken\n" }),
      chart({ "s.yaml": secret, "NOTES.txt": notes + more }, { "values.yaml": "token: t0ken\n" }, "2.0.0"),
      "password: hunter/2\npin: 424242\n",
    );
    expect((await project.ok("update")).stderr).toBe(
      "notice: a: these lines are new in the chart's NOTES.txt:\n    DEPRECATED: ***, ***, ***, *** and ***\n",
    );
    expect(project.objects().map(({ kind }) => kind)).toEqual(["Namespace", "Secret"]);
  });
});

it("check warns of values that work in no cluster, and not of undeclared ones that work", async () => {
  const template = `${reading({ replicas: "replicas", hidden: "hidden" })}{{ if index .Values "quiet" }}  quiet: "yes"{{ end }}
{{ if .Values.extras }}  zone: {{ index .Values "zone" }}{{ end }}`;
  const project = localProject(
    { a: version(template, "replicas: 1\nextras: false\nlabels: {}\n"), b: version(reading({ a: "mine" }), "") },
    { a: { valuesFiles: ["values.yaml", "common.yaml"] }, b: { valuesFiles: ["common.yaml"] } },
    { clusters: { one: {}, two: { packages: { a: { values: { extras: true } } } } } },
  );
  project.write({
    "values.yaml": "replicsa: 2\nhidden: 1\nquiet: false\nzone: east\nlabels: { a: b }\na: { replicas: 3 }\n",
  });
  project.write({ "common.yaml": "x-parts:\n  count: &count 2\nreplicas: *count\n" });
  await project.ok("update");
  const found = async () =>
    (await project.json("check")).findings.map(({ place, object, fix }) => [place, object, fix]);
  const nested = ["values.yaml:6", "Value/a", expect.stringContaining("Move them out of a")];
  expect(await found()).toEqual([
    ["values.yaml:1", "Value/replicsa", expect.stringContaining("mean replicas?")],
    nested,
  ]);
  project.reconfigure((config) =>
    Object.assign(config, {
      waivers: [{ rule: "unused-value", object: "Value/replicsa", reason: "For the next version." }],
    }),
  );
  expect(await found()).toEqual([nested]);
});
