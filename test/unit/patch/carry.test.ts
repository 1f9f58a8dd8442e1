import { describe, expect, it } from "vitest";
import { carryPatch, createPatch, mergeTrees } from "../../../src/patch/index.ts";
import { textsOf, treeOf } from "../../support/folders.ts";
import { carried, carryAndCheck, conflict, lines, merged, patchOf, stop, upgrade } from "./support.ts";

const indented = (text: string) => text.replace(/^(?=.)/gm, "  ");
const LIVENESS = lines("  livenessProbe:", "    httpGet:", "      path: /healthz", "      port: 80");
const PROBE = lines("  startupProbe:", "    periodSeconds: 5", "    failureThreshold: 30");
const RESOURCES = lines("  resources:", "    limits:", "      cpu: 1");
/** The keys are sorted, as in generated manifests, so the name comes last and blocks are easy to confuse. */
const container = (name: string, extra = "") => `- args: []\n${LIVENESS}${extra}${RESOURCES}  name: ${name}\n`;
const pod = (...containers: string[]) => `containers:\n${containers.join("")}`;
const object = (name: string, spec: string) => `---\nkind: Pod\nmetadata:\n  name: ${name}\nspec:\n${indented(spec)}`;
const [BASE, PROBED] = [pod(container("app")), pod(container("app", PROBE))];

describe("verdicts", () => {
  it("leave the patch file alone while it fits", () => {
    const [below, above] = [merged(BASE, PROBED, `${BASE}x: 1\n`), merged(BASE, PROBED, `x: 1\n${BASE}`)];
    expect([below.verdict, above.verdict]).toEqual(["applied", "moved"]);
    expect([below.rewritten, above.rewritten]).toEqual([undefined, undefined]);
  });

  it("rewrite a merged patch, keeping its preamble", () => {
    const result = merged(BASE, PROBED, BASE.replace("/healthz", "/live"));
    expect(result).toMatchObject({ verdict: "merged", text: PROBED.replace("/healthz", "/live") });
    expect(result.reasons).toEqual(["f.yaml: upstream changed or repeated the context of hunk 1"]);
    expect(result.rewritten?.toString()).toMatch(/^Why.\ndiff --git/);
  });

  it("retire a patch that upstream contains, also among its own additions", () => {
    const theirs = pod(container("app", `  tty: true\n${PROBE}  stdin: true\n`));
    expect(merged(BASE, PROBED, theirs)).toMatchObject({ verdict: "upstream", text: theirs });
  });

  it("shrink a patch that upstream contains in part", () => {
    const result = merged(BASE, `${PROBED}x: 1\n`, PROBED);
    expect(result).toMatchObject({ verdict: "merged", text: `${PROBED}x: 1\n` });
    expect(result.rewritten?.toString().match(/^\+(?!\+).*/gm)).toEqual(["+x: 1"]);
  });

  it("give markers around the conflict only, and name the hunk", () => {
    const file = (first: string, last: string) => lines(`a: ${first}`, ..."12345678", `z: ${last}`);
    const { result, text } = upgrade(file("1", "1"), file("2", "2"), file("1", "3"));
    expect(conflict(result).message).toMatch(/^fix.diff: f.yaml, hunk 2: both sides change.*! z: 1.*! z: 3.*! z: 2/s);
    expect(text).toBe(
      lines("a: 2", ..."12345678", "<<<<<<< fix.diff", "z: 2", "||||||| old upstream", "z: 1", "=======", "z: 3") +
        lines(">>>>>>> upstream"),
    );
  });

  it("fall back on context alone for a patch that was written for the new version", () => {
    const [before, after, patched] = [treeOf({ f: "a\n" }), treeOf({ f: "b\n" }), treeOf({ f: "c\n" })];
    const outcome = carryPatch(patchOf(createPatch(after, patched)), before, after);
    expect(outcome).toEqual({ result: { verdict: "applied", tree: patched, reasons: [] }, patchedBefore: undefined });
  });
});

describe("a merge", () => {
  it("takes edits on adjacent lines", () => {
    expect(merged("repo: a\ntag: 1\n", "repo: b\ntag: 1\n", "repo: a\ntag: 2\n").text).toBe("repo: b\ntag: 2\n");
  });

  it("counts a shared edit once", () => {
    expect(merged("a: 1\nb: 1\n", "a: 2\nb: 2\n", "a: 2\nb: 1\n").text).toBe("a: 2\nb: 2\n");
  });

  it("puts upstream's insert first, and says so", () => {
    const result = merged(BASE, PROBED, pod(container("app", "  tty: true\n")));
    expect(result.text).toBe(pod(container("app", `  tty: true\n${PROBE}`)));
    expect(result.reasons[0]).toMatch(/both sides add lines here/);
  });

  it.each([
    ["a key", "  b: 2\n", "annotations:\n  c: 3\n"],
    ["a template's output", '{{- include "labels" . | nindent 2 }}\n', "annotations:\n  c: 3\n"],
    ["a document", "b: 2\n", "---\nc: 3\n"],
  ])("puts ours first where that keeps %s in its block", (_, ours, theirs) => {
    const base = "labels:\n  a: 1\n";
    expect(merged(base, base + ours, base + theirs).text).toBe(base + ours + theirs);
  });

  it("keeps our insert out of upstream's new condition", () => {
    const wrapped = lines("{{- if .Values.b }}", "b: 1", "{{- end }}");
    expect(merged("a: 1\nb: 1\n", "a: 1\nx: 1\nb: 1\n", `a: 1\n${wrapped}`).text).toBe(`a: 1\nx: 1\n${wrapped}`);
  });

  it("keeps upstream's new branch beside the one that it has", () => {
    const branch = (value: string) => lines(`{{- if .${value} }}`, "- name: HOST", `  value: ${value}`, "{{- end }}");
    const env = (...items: string[]) => `env:\n- name: A\n${items.join("")}${branch("old")}`;
    expect(merged(env(), env("- name: B\n"), env(branch("new"))).text).toBe(env("- name: B\n", branch("new")));
  });

  it("re-indents our lines with their block", () => {
    const nested = (text: string) => text.replace(/^(?=[- ])/gm, "    ");
    expect(merged(BASE, PROBED, nested(BASE)).text).toBe(nested(PROBED));
    expect(merged(BASE, PROBED, `spec:\n${indented(BASE)}`).text).toBe(`spec:\n${indented(PROBED)}`);
  });

  it("re-pads our row with its table", () => {
    expect(merged("| a | 1 |\n", "| a | 2 |\n", "| a   | 1   |\n", "README.md").text).toBe("| a   | 2   |\n");
  });

  it("follows new line ends and a new final newline", () => {
    const crlf = (text: string) => text.replaceAll("\n", "\r\n");
    expect(merged(BASE, PROBED, crlf(BASE)).text).toBe(crlf(PROBED));
    expect(merged("a: 1\nb: 1", "a: 1\nb: 2", "a: 1\nb: 1\n").text).toBe("a: 1\nb: 2\n");
  });
});

describe("look-alike blocks", () => {
  it("do not attract a patch when added before or after", () => {
    const [app, probed, side] = [container("app"), container("app", PROBE), container("side")];
    expect(merged(BASE, PROBED, pod(side, app)).text).toBe(pod(side, probed));
    expect(merged(BASE, PROBED, pod(app, side)).text).toBe(pod(probed, side));
  });

  it("do not attract a patch when they alone still have its context", () => {
    const theirs = (extra: string) => pod(container("app", extra).replace("port: 80", "port: 81"), container("side"));
    expect(merged(BASE, PROBED, theirs("")).text).toBe(theirs(PROBE));
  });

  it("do not inherit the patch of a removed block", () => {
    const [app, probed, side] = [container("app"), container("app", PROBE), container("side")];
    expect(upgrade(pod(app, side), pod(probed, side), pod(side)).result.verdict).toBe("conflict");
    expect(upgrade(pod(side, app), pod(side, probed), pod(side)).result.verdict).toBe("conflict");
  });

  it("do not get the patch by trading places", () => {
    const [app, probed, side] = [container("app"), container("app", PROBE), container("side")];
    const { result, text } = upgrade(pod(app, side), pod(probed, side), pod(side, app));
    expect(result.verdict === "conflict" || text === pod(side, probed)).toBe(true);
  });

  it("are worth a look when they may be a rename", () => {
    const result = merged(BASE, PROBED, pod(container("web")));
    expect(result).toMatchObject({ verdict: "merged", reasons: ["f.yaml: containers[app] is now containers[web]"] });
  });

  it("do not keep a patch from following an object that moved", () => {
    const other = object("other", lines(...Array.from({ length: 30 }, (_, n) => `key${n}: 1`)));
    const result = merged(object("web", BASE) + other, object("web", PROBED) + other, other + object("web", BASE));
    expect(result).toMatchObject({ verdict: "moved", text: other + object("web", PROBED) });
  });
});

describe("a merge stops where", () => {
  it("upstream adds the same key, there or elsewhere in the block", () => {
    const own = PROBE.replace("30", "60");
    expect(stop(BASE, PROBED, pod(container("app", own)))).toMatch(/different versions of the same lines/);
    expect(stop(BASE, PROBED, BASE + own)).toMatch(/their own startupProbe/);
    expect(stop(BASE, PROBED, pod(container("app", `${PROBE}    timeoutSeconds: 1\n`)))).toMatch(/both sides add/);
  });

  it("upstream has our lines only under a condition", () => {
    const theirs = pod(container("app", `{{- if .Values.probe }}\n${PROBE}{{- end }}\n`));
    expect(stop(BASE, PROBED, theirs)).toMatch(/both sides add/);
  });

  it.each([
    ["flag", "- --mtu=1400\n", "- --mtu=1500\n"],
    ["named item", "- name: A\n  value: x\n", "- name: A\n  value: y\n"],
    ["unnamed item", "- key: a\n  effect: b\n", "- key: a\n  effect: b\n"],
  ])("upstream adds the same %s elsewhere in the list", (_, ours, theirs) => {
    expect(stop("list:\n- x\n", `list:\n- x\n${ours}`, `list:\n${theirs}- x\n`)).toMatch(/both sides add/);
  });

  it("upstream removes the anchor or the parent of an insert", () => {
    expect(stop(BASE, PROBED, BASE.replace(LIVENESS, ""))).toMatch(/removed/);
    expect(stop("a:\n  x: 1\nb:\n  y: 1\n", "a:\n  x: 1\nb:\n  y: 1\n  z: 1\n", "a:\n  x: 1\n")).toMatch(/adds to b/);
    expect(stop("b:\n  y: 1\n", "b:\n  y: 1\n  z: 1\n", "b: {}\n")).toMatch(/adds to b/);
  });

  it("upstream adds to a block that we remove", () => {
    expect(stop("a:\n  x: 1\nb:\n  y: 1\n", "a:\n  x: 1\n", "a:\n  x: 1\nb:\n  y: 1\n  z: 1\n")).toMatch(/adds to b/);
  });

  it("upstream moves a line that we remove", () => {
    expect(stop("root: true\na: 1\nb: 1\n", "a: 1\nb: 1\n", "a: 1\nb: 1\nroot: true\n")).toMatch(/the other moves it/);
  });

  it("a re-indent would break a fixed indent width", () => {
    const base = "a:\n  b:\n    c: 1\n";
    expect(stop(base, `${base}    {{- toYaml .x | nindent 4 }}\n`, `top:\n${indented(base)}`)).toMatch(/fixed width/);
  });

  it("upstream adds lines where we end a template block", () => {
    expect(stop("a: 1\n", "{{- if .x }}\na: 1\n{{- end }}\n", "a: 1\nb: 1\n")).toMatch(/order decides/);
  });
});

describe("files", () => {
  const carry = (base: Record<string, string>, ours: Record<string, string>, theirs: Record<string, string>) =>
    carryAndCheck(patchOf(createPatch(treeOf(base), treeOf(ours))), treeOf(base), treeOf(theirs));

  it("are followed through a rename", () => {
    const result = carried(carry({ "a.yaml": BASE }, { "a.yaml": PROBED }, { "x/b.yaml": `${BASE}x: 1\n` }));
    expect(result).toMatchObject({ verdict: "moved", reasons: ["a.yaml was renamed to x/b.yaml"] });
    expect(textsOf(result.tree)).toEqual({ "x/b.yaml": `${PROBED}x: 1\n` });
  });

  it("are not followed to one of two equal candidates", () => {
    const result = conflict(carry({ "a.yaml": BASE }, { "a.yaml": PROBED }, { "b.yaml": BASE, "c.yaml": BASE }));
    expect(result.message).toMatch(/does not exist in upstream/);
  });

  it("that we rename take upstream's changes along", () => {
    const result = carried(carry({ a: BASE }, { b: BASE }, { a: PROBED }));
    expect(textsOf(result.tree)).toEqual({ b: PROBED });
  });

  it("that we delete stop the patch if changed, and retire it if gone", () => {
    expect(conflict(carry({ a: BASE }, {}, { a: PROBED })).message).toMatch(/deletes a file that upstream changed/);
    expect(carry({ a: BASE }, {}, {}).verdict).toBe("upstream");
  });

  it("that both sides create must be equal", () => {
    expect(carry({}, { a: BASE }, { a: BASE }).verdict).toBe("upstream");
    expect(carry({}, { a: BASE }, { a: PROBED }).verdict).toBe("conflict");
  });

  it("that are binary never merge", () => {
    expect(conflict(carry({ a: "\0a\nb\n" }, { a: "\0A\nb\n" }, { a: "\0a\nB\n" })).message).toMatch(/binary/);
  });

  it("merge as trees, with the caller's labels", () => {
    const labels = { ours: "edit", base: "start", theirs: "series" };
    const tree = (a: string, b: string) => treeOf({ a: `${a}\n`, b: `${b}\n` });
    const result = mergeTrees(tree("1", "1"), tree("2", "2"), tree("1", "3"), labels);
    expect(result.conflicts.map(({ path }) => path)).toEqual(["b"]);
    expect(textsOf(result.tree)).toEqual({
      a: "2\n",
      b: lines("<<<<<<< edit", "2", "||||||| start", "1", "=======", "3", ">>>>>>> series"),
    });
  });
});
