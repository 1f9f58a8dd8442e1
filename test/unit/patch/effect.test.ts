import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import type { Fields, KubeObject } from "../../../src/objects/object.ts";
import { readDocuments } from "../../../src/objects/read-yaml.ts";
import { compareEffects, type SteadyRender } from "../../../src/patch/effect/compare.ts";
import { describeShared, shared } from "../../support/shared.ts";

type Objects = KubeObject | KubeObject[];
type Renders = [without: Objects, patched: Objects];

const render = (objects: Objects, duplicateKeys: SteadyRender["duplicateKeys"] = []): SteadyRender => ({
  objects: [objects].flat(),
  duplicateKeys,
});
const pair = ([without, patched]: Renders) => ({ without: render(without), with: render(patched) });
const judge = (before: Renders, after: Renders) => compareEffects({ before: pair(before), after: pair(after) });

const SILENT = { stops: [], warnings: [] };
const stop = (pattern: RegExp) => ({ stops: [expect.stringMatching(pattern)], warnings: [] });
const warning = (pattern: RegExp) => ({ stops: [], warnings: [expect.stringMatching(pattern)] });

const object = (kind: string, name: string, fields: Fields = {}, metadata: Fields = {}): KubeObject => ({
  apiVersion: kind === "Deployment" ? "apps/v1" : "v1",
  kind,
  metadata: { name, namespace: "shop", ...metadata },
  ...fields,
});
const container = (name: string, fields: Fields = {}) => ({ name, image: `${name}:1.0.0`, ...fields });
const deployment = (name: string, ...containers: Fields[]) =>
  object("Deployment", name, { spec: { template: { spec: { containers } } } });
const web = (fields: Fields = {}) => deployment("web", container("manager", fields));

const PROBE = { startupProbe: { httpGet: { path: "/healthz", port: 8081 }, failureThreshold: 30 } };
const ADDS_PROBE: Renders = [web(), web(PROBE)];
const adding = (base: Fields, added: Fields): Renders => [web(base), web({ ...base, ...added })];

describe("where the patch lands", () => {
  test("the same container, behind a new one", () => {
    const proxy = container("proxy");
    const upgraded = (fields?: Fields) => deployment("web", proxy, container("manager", fields));
    expect(judge(ADDS_PROBE, [upgraded(), upgraded(PROBE)])).toEqual(SILENT);
  });

  test("another container", () => {
    const upgraded = (fields?: Fields) => deployment("web", container("manager"), container("proxy", fields));
    expect(judge(ADDS_PROBE, [upgraded(), upgraded(PROBE)]).stops).toEqual([
      "the patch now changes spec.template.spec.containers[name=proxy].startupProbe of Deployment shop/web " +
        "instead of spec.template.spec.containers[name=manager].startupProbe of Deployment shop/web",
    ]);
  });

  test("a new container that shares only the patched value with the old one", () => {
    const limited = (name: string, memory: string) => container(name, { resources: { limits: { memory } } });
    const upgraded = (memory: string) => deployment("web", limited("proxy", memory), limited("server", "128Mi"));
    const before: Renders = [deployment("web", limited("app", "64Mi")), deployment("web", limited("app", "1Gi"))];
    expect(judge(before, [upgraded("64Mi"), upgraded("1Gi")])).toEqual(stop(/name=proxy.* instead of .*name=app/));
  });

  test("another object", () => {
    const hook = (fields?: Fields) => deployment("hook", container("manager", fields));
    const after: Renders = [
      [web(), hook()],
      [web(), hook(PROBE)],
    ];
    expect(judge(ADDS_PROBE, after)).toEqual(stop(/of Deployment shop\/hook instead of .* of Deployment shop\/web/));
  });

  test("another field", () => {
    expect(judge(ADDS_PROBE, adding({}, { livenessProbe: PROBE.startupProbe }))).toEqual(
      stop(/livenessProbe.*instead/),
    );
  });

  test("another rule of a list without keys, but not the same rule moved or edited", () => {
    const rule = (resource: string, ...verbs: string[]) => ({ resources: [resource], verbs: ["get", ...verbs] });
    const role = (...rules: Fields[]) => object("Role", "web", { rules });
    const before: Renders = [role(rule("pods")), role(rule("pods", "delete"))];
    const upstream = role(rule("secrets"), rule("pods"));
    expect(judge(before, [upstream, role(rule("secrets"), rule("pods", "delete"))])).toEqual(SILENT);
    expect(judge(before, [role(rule("pods", "list")), role(rule("pods", "list", "delete"))])).toEqual(SILENT);
    expect(judge(before, [upstream, role(rule("secrets", "delete"), rule("pods"))])).toEqual(
      stop(/resources=secrets.* instead of .*resources=pods/),
    );
  });
});

describe("list items without a name", () => {
  const rule = (resources: string, verbs: string) => ({ resources: resources.split(" "), verbs: verbs.split(" ") });
  const role = (...rules: Fields[]) => object("Role", "web", { rules });
  const alert = (name: string, severity = "warning", fields: Fields = {}) => ({
    ...{ alert: name, expr: `${name} > 0`, for: "5m", labels: { severity } },
    ...fields,
  });
  const alerts = (...rules: Fields[]) => object("PrometheusRule", "web", { spec: { groups: [{ name: "a", rules }] } });
  const GRANTS: Renders = [role(rule("pods", "get list")), role(rule("pods", "get list delete"))];
  const MUTES: Renders = [alerts(alert("Down")), alerts(alert("Down", "none"))];

  test("a verb stays with its rule, though a new rule looks more like the old one", () => {
    const upgraded = (pods = "", secrets = "") =>
      role(rule("pods pods/log", `get list watch${pods}`), rule("secrets", `get list${secrets}`));
    expect(judge(GRANTS, [upgraded(), upgraded(" delete")])).toEqual(SILENT);
    expect(judge(GRANTS, [upgraded(), upgraded("", " delete")])).toEqual(stop(/resources=secrets.* instead of/));
  });

  test("a rule for something else is not the same rule, even as the only one", () => {
    const after: Renders = [role(rule("secrets", "get list")), role(rule("secrets", "get list delete"))];
    expect(judge(GRANTS, after)).toEqual(stop(/resources=secrets.* instead of/));
  });

  test("an added verb stops when its rule gains a resource, and an added resource does not", () => {
    const wider = role(rule("pods secrets", "get list"));
    expect(judge(GRANTS, [wider, role(rule("pods secrets", "get list delete"))])).toEqual(stop(/to more than/));
    const before: Renders = [GRANTS[0], role(rule("pods nodes", "get list"))];
    expect(judge(before, [wider, role(rule("pods secrets nodes", "get list"))])).toEqual(SILENT);
  });

  test("a severity stays with its alert, through an edit and a rename", () => {
    const upgraded = (down?: string, slow?: string) => alerts(alert("Down", down, { for: "9m" }), alert("Slow", slow));
    expect(judge(MUTES, [upgraded(), upgraded("none")])).toEqual(SILENT);
    expect(judge(MUTES, [upgraded(), upgraded(undefined, "none")])).toEqual(stop(/alert=Slow.* instead of .*=Down/));
    const renamed = (severity?: string) => alerts(alert("Slow"), alert("Gone", severity, { expr: "Down > 0" }));
    expect(judge(MUTES, [renamed(), renamed("none")])).toEqual(SILENT);
  });

  test("a change that slips to a new item stops, though the patch makes it elsewhere too", () => {
    const muting = (...names: string[]): Renders => [
      alerts(...names.map((name) => alert(name))),
      alerts(...names.map((name) => alert(name, "none"))),
    ];
    expect(judge(muting("A", "B"), muting("A", "C"))).toEqual(stop(/alert=C.* instead of .*alert=B/));
    expect(judge(muting("A", "B"), muting("A", "B", "C"))).toEqual(warning(/also changes/));
  });

  test("two equally likely successors stop", () => {
    const sinks = (...items: Fields[]) => object("Logging", "web", { sinks: items });
    const sink = (zone: string, fields?: Fields) => ({ format: "json", level: "info", zone, ...fields });
    const before: Renders = [sinks(sink("a")), sinks(sink("a", { tls: true }))];
    const upgraded = (zone: string): Renders => [
      sinks(sink(zone), sink("c")),
      sinks(sink(zone, { tls: true }), sink("c")),
    ];
    expect(judge(before, upgraded("a"))).toEqual(SILENT);
    expect(judge(before, upgraded("b"))).toEqual(stop(/sinks\[0\].tls/));
  });

  test("upstream may adopt the name that the patch gave to an item", () => {
    const adopted = role(rule("nodes", "get list"), rule("leases", "get"));
    expect(judge([GRANTS[0], role(rule("nodes", "get list"))], [adopted, adopted]).stops).toEqual([]);
  });

  test("a list that is replaced whole may have any default", () => {
    const tolerating = (...keys: string[]) =>
      object("Pod", "web", { spec: { tolerations: keys.map((key) => ({ key, operator: "Exists" })) } });
    const after: Renders = [tolerating("a", "b"), tolerating("mine")];
    expect(judge([tolerating("a"), tolerating("mine")], after).stops).toEqual([]);
  });

  test("a removed rule is absorbed if upstream drops it, but not if it comes back in another object", () => {
    const [pods, secrets] = [rule("pods", "get"), rule("secrets", "get")];
    const before: Renders = [role(pods, secrets), role(pods)];
    const moved = [role(pods), object("ClusterRole", "other", { rules: [rule("secrets", "list")] })];
    expect(judge(before, [role(pods), role(pods)])).toEqual(warning(/upstream now gives the same/));
    expect(judge(before, [moved, moved]).stops).toEqual([expect.stringMatching(/no longer .*resources=secrets/)]);
    const twice: Renders = [role(pods, rule("secrets", "list"), secrets), role(pods, rule("secrets", "list"))];
    expect(judge(twice, [moved, moved]).stops).toEqual([expect.stringMatching(/no longer .*resources=secrets/)]);
    const folded = role(pods, secrets);
    const separate = [role(pods), object("Role", "other", { rules: [secrets] })];
    expect(judge([separate, role(pods)], [folded, folded])).toEqual(stop(/no longer .* Role shop\/other/));
  });

  test("upstream's removal of the only item that the patch changed stops, and of one among others warns", () => {
    expect(judge(MUTES, [alerts(alert("Slow")), alerts(alert("Slow"))])).toEqual(stop(/upstream removed .*=Down/));
    const both: Renders = [alerts(alert("Down"), alert("Up")), alerts(alert("Down", "none"), alert("Up", "none"))];
    expect(judge(both, MUTES)).toEqual(warning(/upstream removed .*alert=Up/));
  });
});

describe("a later setting of the same name", () => {
  const variable = (value: string) => ({ name: "TELEMETRY", value });
  const changing = (...later: Fields[]): Renders => [
    web({ env: [variable("on"), ...later] }),
    web({ env: [variable("off"), ...later] }),
  ];
  const flags = (theirs: string, ours: string, around = "*"): Renders => [
    web({ args: around.replace("*", theirs).split(" ") }),
    web({ args: around.replace("*", ours).split(" ") }),
  ];

  test("defeats a changed variable, unless it has the patch's value", () => {
    expect(judge(changing(), changing(variable("on")))).toEqual(stop(/TELEMETRY.* last one wins/));
    const fromSecret = { name: "TELEMETRY", valueFrom: { secretKeyRef: { name: "a", key: "b" } } };
    expect(judge(changing(), changing(fromSecret))).toEqual(stop(/last one wins/));
    expect(judge(changing(), changing(variable("off")))).toEqual(SILENT);
  });

  test.each([
    ["--v=1", "--v=5"],
    ["--v 1", "--v 5"],
  ])("defeats the flag %s, and an earlier one does not", (theirs, ours) => {
    expect(judge(flags(theirs, ours), flags(theirs, ours, "* --a --v=2"))).toEqual(stop(/args .* last one wins/));
    expect(judge(flags(theirs, ours), flags(theirs, ours, "--v=2 * --a"))).toEqual(SILENT);
  });

  test("leaves alone a flag that upstream always repeated", () => {
    const before = flags("--to=b", "--to=mine", "--to=a *");
    expect(judge(before, flags("--to=b", "--to=mine", "--to=a * --to=c"))).toEqual(SILENT);
  });

  test("brings back a removed variable or flag", () => {
    expect(judge([web({ args: ["--a", "--v=1"] }), web({ args: ["--a"] })], flags("--a --v=2", "--a --v=2"))).toEqual(
      stop(/no longer .*args of/),
    );
    const repeated: Renders = [web({ env: [variable("on"), variable("yes")] }), web({ env: [variable("yes")] })];
    expect(judge([web({ env: [variable("on")] }), web({ env: [] })], repeated)).toEqual(stop(/TELEMETRY/));
  });
});

describe("renames", () => {
  test("of the sole container", () => {
    const upgraded = (fields?: Fields) => deployment("web", container("operator", fields));
    expect(judge(ADDS_PROBE, [upgraded(), upgraded(PROBE)])).toEqual(SILENT);
  });

  test("of a container, as a sidecar arrives", () => {
    const upgraded = (operator?: Fields, proxy?: Fields) =>
      deployment("web", container("proxy", proxy), container("operator", { image: "manager:2.0.0", ...operator }));
    expect(judge(ADDS_PROBE, [upgraded(), upgraded(PROBE)])).toEqual(SILENT);
    expect(judge(ADDS_PROBE, [upgraded(), upgraded({}, PROBE)])).toEqual(stop(/name=proxy.*instead of.*name=operator/));
  });

  test("of the object, but not its replacement by an unrelated one", () => {
    const renamed = (fields?: Fields) => deployment("web-controller", container("manager", fields));
    const unrelated = (fields?: Fields) => deployment("cache", container("redis", fields));
    expect(judge(ADDS_PROBE, [renamed(), renamed(PROBE)])).toEqual(SILENT);
    expect(judge(ADDS_PROBE, [unrelated(), unrelated(PROBE)])).toEqual(stop(/shop\/cache instead of/));
  });

  test("of the API group and version", () => {
    const old = (fields?: Fields) => ({ ...web(fields), apiVersion: "extensions/v1beta1" });
    expect(judge([old(), old(PROBE)], ADDS_PROBE)).toEqual(SILENT);
  });

  test("by the patch itself, through a hash of the content", () => {
    const map = (hash: string, level: string) =>
      object("ConfigMap", `web-${hash}`, { data: { a: "1", b: "2", level } });
    const before: Renders = [map("aa", "info"), map("bb", "debug")];
    expect(judge(before, [map("cc", "info"), map("dd", "debug")]).stops).toEqual([]);
  });
});

describe("upstream sets the same thing", () => {
  const THEIRS = { startupProbe: { ...PROBE.startupProbe, failureThreshold: 3 } };

  test("a new duplicate key stops, unlike upstream's own or an old one", () => {
    const twice = [{ object: "Deployment.apps/shop/web", key: "startupProbe" }];
    const renders = (without: typeof twice, patched: typeof twice) => ({
      without: render(web(), without),
      with: render(web(PROBE), patched),
    });
    const verdict = (before: ReturnType<typeof renders>, after: typeof before) => compareEffects({ before, after });
    expect(verdict(renders([], []), renders([], twice))).toEqual(stop(/"startupProbe" in Deployment shop\/web/));
    expect(verdict(renders([], []), renders(twice, twice))).toEqual(SILENT);
    expect(verdict(renders([], twice), renders([], twice))).toEqual(warning(/as it did before/));
  });

  test("overriding a new value stops, but not one that the patch always overrode", () => {
    expect(judge(ADDS_PROBE, adding(THEIRS, PROBE))).toEqual(stop(/now sets .*startupProbe.failureThreshold of/));
    expect(judge(adding({ tty: 1 }, { tty: 3 }), adding({ tty: 2 }, { tty: 3 }))).toEqual(SILENT);
  });

  test("repeating an env name stops", () => {
    const [ours, other] = [
      { name: "LOG", value: "debug" },
      { name: "OTHER", value: "info" },
    ];
    const appending = (theirs: Fields) => adding({ env: [theirs] }, { env: [theirs, ours] });
    expect(judge(appending(other), appending({ ...ours, value: "info" }))).toEqual(stop(/env\[name=LOG\] of/));
    expect(judge(appending(other), appending({ ...other, value: "warn" }))).toEqual(SILENT);
  });

  test("repeating a flag stops, and shifted arguments do not", () => {
    const appending = (...args: string[]) => adding({ args }, { args: [...args, "--qps=50"] });
    expect(judge(appending("--a"), appending("--qps=5", "--a"))).toEqual(stop(/now sets .*args of/));
    expect(judge(appending("--a"), appending("--burst=5", "--b", "--a"))).toEqual(SILENT);
  });

  test("taking over all of the patch is a warning, and part of it is silent", () => {
    expect(judge(ADDS_PROBE, adding(PROBE, {}))).toEqual(warning(/upstream now gives the same/));
    expect(judge(adding({}, { ...PROBE, tty: true }), adding(PROBE, { tty: true }))).toEqual(SILENT);
  });

  test("no message holds a value", () => {
    const secret = (stringData: Fields) => object("Secret", "login", { stringData });
    const patched = secret({ password: "hunter2" });
    const verdict = judge([secret({}), patched], [secret({ password: "hunter3" }), patched]);
    expect(verdict).toEqual(stop(/stringData.password of Secret shop\/login/));
    expect(JSON.stringify(verdict)).not.toContain("hunter");
  });
});

describe("a shrinking effect", () => {
  const BOTH = adding({}, { ...PROBE, tty: true });

  test("losing a part stops, and so does losing all", () => {
    expect(judge(BOTH, adding({}, { tty: true }))).toEqual(stop(/no longer makes its change to .*startupProbe of/));
    expect(judge(BOTH, adding({}, {}))).toEqual({
      stops: [expect.stringMatching(/no longer .*startupProbe of/), expect.stringMatching(/no longer .*tty of/)],
      warnings: [],
    });
  });

  test("a value that now renders empty is lost, and one that differs is a warning", () => {
    const setting = (workingDir: string | null) => adding({}, { workingDir, tty: true });
    expect(judge(setting("/a"), setting(null))).toEqual(stop(/workingDir/));
    expect(judge(setting("/a"), setting(""))).toEqual(stop(/workingDir/));
    expect(judge(setting("/a"), setting("/b"))).toEqual(warning(/workingDir .* another value/));
  });

  test("a removed field that comes back stops, unless upstream dropped it too", () => {
    const before: Renders = [web(PROBE), web({ tty: true })];
    expect(judge(before, adding(PROBE, { tty: true }))).toEqual(stop(/startupProbe/));
    expect(judge(before, adding({}, { tty: true }))).toEqual(SILENT);
  });

  test("an empty map is an effect, but filling one is no removal", () => {
    const policy = (...egress: Fields[]) => object("NetworkPolicy", "web", { spec: { egress } });
    expect(judge([policy(), policy({})], [policy(), policy()])).toEqual(stop(/no longer .*egress/));
    const resources = { limits: { cpu: 1 } };
    expect(judge(adding({}, { resources }), adding({ resources: {} }, { resources }))).toEqual(SILENT);
  });

  test("a removed block may grow", () => {
    const longer = { startupProbe: { ...PROBE.startupProbe, periodSeconds: 1 } };
    expect(judge([web(PROBE), web()], [web(longer), web()])).toEqual(SILENT);
  });

  test("no effect before or after is silent, and a first effect on an old object stops", () => {
    expect(judge(adding({}, {}), adding({ tty: true }, {}))).toEqual(SILENT);
    expect(judge(adding({}, {}), ADDS_PROBE)).toEqual(stop(/used to leave alone/));
    expect(judge([[], []], ADDS_PROBE)).toEqual(warning(/new in this version/));
  });
});

describe("what follows the version", () => {
  test("image tags", () => {
    const mirroring = (tag: string) => adding({ image: `hub/web:${tag}` }, { image: `mirror/web:${tag}` });
    expect(judge(mirroring("1.0.0"), mirroring("v2.1.0-rc.1"))).toEqual(SILENT);
    expect(judge(mirroring("alpha"), mirroring("beta"))).toEqual(SILENT);
    const flag = (tag: string) => adding({ args: [] }, { args: [`--helper=web:${tag}`] });
    expect(judge(flag("1.0.0"), flag("1.1.0"))).toEqual(SILENT);
  });

  test("a checksum that upstream adds", () => {
    const objects = (level: string, annotations?: Fields) => [
      object("ConfigMap", "web", { data: { level } }),
      object("Pod", "web", {}, { annotations }),
    ];
    const before: Renders = [objects("info"), objects("debug")];
    const upgraded = (key: string): Renders => [objects("info", { [key]: "a" }), objects("debug", { [key]: "b" })];
    expect(judge(before, upgraded("checksum/config"))).toEqual(SILENT);
    expect(judge(before, upgraded("owner"))).toEqual(stop(/annotations.owner of Pod/));
  });

  test("the text around a patched line", () => {
    const map = (...lines: string[]) => object("ConfigMap", "web", { data: { "app.ini": `${lines.join("\n")}\n` } });
    const before: Renders = [map("a=1", "b=1"), map("a=1", "b=2", "c=1")];
    expect(judge(before, [map("z=0", "  b=1"), map("z=0", "  b=2", "  c=1")])).toEqual(SILENT);
    expect(judge(before, [map("z=0", "b=1"), map("z=0", "b=1", "c=1")])).toEqual(stop(/data\["app.ini"\]/));
  });

  test("a sidecar that the patch adds from upstream's helpers", () => {
    const withSidecar = (fields?: Fields) => deployment("web", container("manager"), container("ours", fields));
    expect(judge([web(), withSidecar()], [web(), withSidecar({ securityContext: { runAsUser: 1 } })])).toEqual(SILENT);
  });
});

describe("whole objects", () => {
  const budget = (fields?: Fields) => object("PodDisruptionBudget", "web", { spec: { minAvailable: 1, ...fields } });
  const ADDS: Renders = [web(), [web(PROBE), budget()]];
  const REMOVES: Renders = [[web(), budget()], web(PROBE)];

  test("that the patch adds", () => {
    expect(judge(ADDS, [web(), [web(PROBE), budget({ chart: "web-2" })]])).toEqual(SILENT);
    expect(
      judge(ADDS, [
        [web(), budget()],
        [web(PROBE), budget()],
      ]),
    ).toEqual(SILENT);
    expect(judge(ADDS, ADDS_PROBE)).toEqual(stop(/no longer .* PodDisruptionBudget shop\/web/));
    expect(
      judge(ADDS, [
        [web(), budget()],
        [web(PROBE), budget(), budget()],
      ]),
    ).toEqual(stop(/now sets PodDisruption/));
  });

  test("that the patch removes", () => {
    expect(judge(REMOVES, [[web(), budget({ chart: "web-2" })], web(PROBE)])).toEqual(SILENT);
    expect(judge(REMOVES, ADDS_PROBE)).toEqual(SILENT);
    expect(
      judge(REMOVES, [
        [web(), budget()],
        [web(PROBE), budget()],
      ]),
    ).toEqual(stop(/no longer .* PodDisruption/));
  });

  test("that a patched helper reaches", () => {
    const labelled = (...kinds: string[]): [KubeObject[], KubeObject[]] => [
      kinds.map((kind) => object(kind, kind.toLowerCase())),
      kinds.map((kind) => object(kind, kind.toLowerCase(), {}, { labels: { team: "shop" } })),
    ];
    expect(judge(labelled("Pod"), labelled("Pod", "Role"))).toEqual(warning(/also changes .*team of Role/));
    expect(judge(labelled("Pod", "Role"), labelled("Pod"))).toEqual(warning(/upstream removed .* Role/));
    const [without, patched] = labelled("Pod");
    const otherWay: Renders = [
      [...without, web()],
      [...patched, web(PROBE)],
    ];
    expect(judge(labelled("Pod"), otherWay)).toEqual(stop(/startupProbe/));
  });
});

describeShared("a real upgrade", () => {
  const cdi = (tree: string) => {
    const path = shared("operators/kubevirt-cdi-operator", tree, "templates/cdi-operator.yaml");
    return readDocuments(readFileSync(path, "utf8"), tree).map(({ value }) => value as KubeObject);
  };

  test("CDI's probe goes from v1.64.0 to v1.66.0, but not with more than it had", () => {
    const before: Renders = [cdi("upstream/v1.64.0"), cdi("expected/v1.64.0")];
    const upstream = cdi("upstream/v1.66.0");
    expect(judge(before, [upstream, cdi("expected/v1.66.0")])).toEqual(SILENT);
    expect(judge(before, [upstream, cdi("expected/v1.66.0-with-tolerations")])).toEqual(stop(/tolerations/));
  });
});
