import { describe, expect, it } from "vitest";
import { lines, merged, stop } from "./support.ts";

describe("upstream's change of layout alone", () => {
  const IMAGE = lines("{{ if .Values.oem }}", "image: oem", "{{ else }}", "image: plain", "{{ end }}");

  it.each([
    ["trim markers", IMAGE.replaceAll("{{ ", "{{- ")],
    ["spacing", IMAGE.replaceAll("{{ ", "{{").replaceAll(" }}", "}}")],
    ["joined lines", IMAGE.replace("{{ else }}\n", "{{ else }}")],
  ])("does not stop a patch that replaces the lines: %s", (_, theirs) => {
    const result = merged(`a: 1\n${IMAGE}z: 1\n`, "a: 1\nimage: mine\nz: 1\n", `a: 1\n${theirs}z: 1\ny: 1\n`);
    expect(result.text).toBe("a: 1\nimage: mine\nz: 1\ny: 1\n");
    expect(result.reasons.join()).toMatch(/changed only the layout/);
  });

  it("covers an `indent` that became an `nindent`", () => {
    const [base, theirs] = ["labels:\n{{ toYaml .x | indent 2 }}\n", "labels: {{- toYaml .x | nindent 2 }}\n"];
    const ours = base.replace("\n", "\n  mine: 1\n");
    expect(merged(base, ours, theirs).text).toBe(ours);
  });

  it("does not hide a change of words beside it", () => {
    const theirs = IMAGE.replaceAll("{{ ", "{{- ").replace("plain", "new");
    expect(stop(`a: 1\n${IMAGE}`, "a: 1\nimage: mine\n", `a: 1\n${theirs}`)).toMatch(/both sides change/);
  });
});

it("a define needs no anchor, unlike other lines below a removed block", () => {
  const define = (name: string) => lines("", `{{/* The ${name}. */}}`, `{{- define "${name}" -}}`, name, "{{- end }}");
  const [first, base] = [define("first"), define("first") + define("old")];
  expect(merged(base, base + define("mine"), first, "_helpers.tpl").text).toBe(first + define("mine"));
  expect(stop(base, `${base}${define("mine")}{{ fail "x" }}\n`, first, "_helpers.tpl")).toMatch(/was removed/);
});
