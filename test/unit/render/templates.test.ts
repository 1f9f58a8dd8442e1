import { expect, it } from "vitest";
import { callsAny, rewriteCalls } from "../../../src/render/load/templates.ts";

const rewrites = new Map([["f", { call: "g", through: "h", unlessPipedTo: "done" }]]);

it.each([
  ["{{ f 1 }}", "{{ g 1  | h }}"],
  ["{{- f 1 -}}", "{{- g 1 | h  -}}"],
  ["{{ f (f 1) 2 | x }}", "{{ g (g 1 | h ) 2  | h | x }}"],
  ['{{ range $k := f ")|}}" }}', '{{ range $k := g ")|}}"  | h }}'],
  ["{{ $x\n | f }} f {{ f }}", "{{ $x\n | g  | h }} f {{ g  | h }}"],
])("rewrites the calls in %j", (template, expected) => {
  expect(callsAny(template, ["f"])).toBe(true);
  expect(rewriteCalls(template, rewrites)).toBe(expected);
});

it.each(["f", '{{ "f" `f` }}', "{{/* f isn't }} run */}}", "{{ .f $f $x.f (x).f fx }}", "{{ f"])(
  "sees no call in %j",
  (template) => {
    expect(callsAny(template, ["f"])).toBe(false);
    expect(rewriteCalls(template, rewrites)).toBe(template);
  },
);

it("leaves a call whose result is already dealt with", () => {
  expect(rewriteCalls("{{ f 1 | done }}", rewrites)).toBe("{{ f 1 | done }}");
});
