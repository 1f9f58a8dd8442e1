import fc from "fast-check";
import { expect, it } from "vitest";
import { mergeWords } from "../../../src/patch/merge/words.ts";
import { seeded } from "../../support/fuzz.ts";
import { carried, conflict, upgrade } from "./support.ts";

const carry = (base: string, ours: string, theirs: string) =>
  upgrade(`top: 1\n${base}\nend: 1\n`, `top: 1\n${ours}\nend: 1\n`, `top: 1\n${theirs}\nend: 1\n`);

it.each([
  ["image: nginx:1.2", "image: mirror/nginx:1.2", "image: nginx:1.3", "image: mirror/nginx:1.3"],
  ["version: v1.35.0", "tag: v1.35.0", "version: v1.41.0 # or a digest", "tag: v1.41.0 # or a digest"],
  ["replicas: 1", "replicas: 3", "replicas: 1 # at least one", "replicas: 3 # at least one"],
  ["verbs: [get, list]", "verbs: [get, list, watch]", "verbs: [use, get, list]", "verbs: [use, get, list, watch]"],
  [
    'a: "{{ .r }}:{{ .t }}"',
    'a: "{{ .m }}/{{ .r }}:{{ .t }}"',
    'a: "{{ .r }}:{{ .t | lower }}"',
    'a: "{{ .m }}/{{ .r }}:{{ .t | lower }}"',
  ],
  ["a: {{ .x | default 1 }}", "a: {{ .x | default 2 }}", "a: {{ .y | default 1 }}", "a: {{ .y | default 2 }}"],
  ["{{ if .a }}", "{{ if and .a .b }}", "{{- if .c }}", "{{- if and .c .b }}"],
  ["a: {{.x}}", "a: {{.y}}", "a: {{ .x -}}", "a: {{ .y -}}"],
  ["a: {{ .x }}", "a: {{- .y }}", "a: {{.x}}", "a: {{- .y}}"],
  ['expr: up{job="a"} > 0', 'expr: up{job="b"} > 0', 'expr: up{job="a"} > 1', 'expr: up{job="b"} > 1'],
  ["cmd: run --a=1 --b=1", "# Why.\ncmd: run --a=2 --b=1", "cmd: run --a=1 --b=2", "# Why.\ncmd: run --a=2 --b=2"],
  ["a: {{ .r }}:1", "a: {{ .m }}{{ .s }}:1", "a: {{ .r }}{{ .d }}:1", "a: {{ .m }}{{ .s }}{{ .d }}:1"],
  [
    '{{ printf "%s:%s" .r .t }}',
    '{{ printf "%s/%s:%s" (or .m "x y") .r .t }}',
    '{{ printf "%s%s" .r $t }}',
    '{{ printf "%s/%s%s" (or .m "x y") .r $t }}',
  ],
  ["repo: old/app", "repo: mirror/acme-app", "repo: acme/app", "repo: mirror/acme-app"],
])("merges different words of `%s`, and says so", (base, ours, theirs, wanted) => {
  const { result, text } = carry(base, ours, theirs);
  expect(text).toBe(`top: 1\n${wanted}\nend: 1\n`);
  expect(carried(result).verdict).toBe("merged");
  expect(carried(result).reasons[0]).toMatch(
    /^f.yaml:\d: both sides changed this line, and it was merged word by word/,
  );
});

it.each([
  ["one version", "tag: v1.2.2", "tag: v1.2.3", "tag: v1.3.2"],
  ["a mirror of the old name", "repo: old/app", "repo: mirror/old-app", "repo: acme/app"],
  ["a version inside ours", "tag: 1.0", "tag: 3.2.0", "tag: 2.0"],
  ["two tags", "image: a", "image: b:1", "image: a:2"],
  ["one piece of a printf", '{{ printf "%s-%d" .a .b }}', '{{ printf "%s-%03d" .a .b }}', '{{ printf "%s-%d" .a .c }}'],
  ["one point", "verbs: [get]", "verbs: [get, list]", "verbs: [get, watch]"],
  ["quotes around quotes", "a: {{ .x }}", 'a: "{{ .x }}"', "a: {{ .x | quote }}"],
  ["quotes inside quotes", "a: x", "a: {{ .x | quote }}", 'a: "x"'],
  ["a quote in new quotes", "a: run x now", "a: run 'y' now", "a: 'run x now'"],
  ["a list in a list", "a: x", "a: y", "a: [x]"],
  ["upstream's other key", "enabled: true", "enabled: false", "disabled: true"],
  ["upstream's other flag", "- --min=1", "- --min=2", "- --max=1"],
  ["our other key", "maxUnavailable: 1", "minAvailable: 1", "maxUnavailable: 0"],
  ["a key that upstream adds", "version: v1.0", "tag: v1.0", "version: v2.0\nx: 1\ntag: v2"],
  ["a line that is now a comment", "size: 1", "size: 2", "# size: 1"],
  ["another keyword", "{{ if .a }}", "{{ if .b }}", "{{ with .a }}"],
  ["another function", "{{ if and .a .b }}", "{{ if and .a .b .c }}", "{{ if or .a .b }}"],
  ["a condition that is turned round", "{{ if .a }}", "{{ if .b }}", "{{ if not .a }}"],
  ["one addition at two places", "a: {x: 1}", "a: {x: 1, y: 1}", "a: {y: 2, x: 1}"],
  ["another item in flow style", "- {key: a, effect: X}", "- {key: a, effect: Y}", "- {key: b, effect: X}"],
])("stops at %s", (_, base, ours, theirs) => {
  expect(conflict(carry(base, ours, theirs).result).message).toMatch(/both sides/);
});

it("gives each word the form that the side that changed it has, and stops if both did", () => {
  const fate = fc.constantFrom("old", "old", "old", "ours", "theirs", "same", "both");
  const frame = fc.constantFrom(["", " ", ""], ["[", ", ", "]"], ['"', ":", '"'], ["{{ list ", " ", " }}"]);
  fc.assert(
    fc.property(fc.array(fate, { minLength: 1, maxLength: 8 }), frame, (fates, [open, joint, close]) => {
      const line = (...sides: string[]) => {
        const words = fates.map((fate, at) => {
          const [side] = sides;
          const name = fate === "both" ? side : sides.includes(fate) || (fate === "same" && side) ? fate : undefined;
          return `.${name ?? "old"}${at}`;
        });
        return `  field: ${open}${words.join(joint)}${close}\n`;
      };
      const merged = mergeWords({ base: line(), ours: line("ours"), theirs: line("theirs") });
      expect(merged).toBe(fates.includes("both") ? undefined : line("ours", "theirs"));
    }),
    seeded(20240601, 300),
  );
});
