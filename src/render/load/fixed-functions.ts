// Rewrites of template functions whose result differs between runs. The records in users' rendered files are digests
// of what these give, so changing one stops those users' renders.

import type { Rewrite } from "./templates.ts";

const constant: Rewrite = { call: `coalesce "${"generated".repeat(8)}"` };
const digest = (name: string): Rewrite => ({ call: `list "${name}"`, through: "toJson | sha256sum" });
const certificate = (name: string): Rewrite => ({
  call: `list "${name}"`,
  through: 'toJson | sha256sum | dict "Key" "key" "Cert"',
});

function each(names: string, rewrite: (name: string) => Rewrite): [string, Rewrite][] {
  return names.split(" ").map((name) => [name, rewrite(name)]);
}

/**
 * Each keeps the arguments that feed its result, so a probe changes when a generated value ought to. A length is not
 * among them: a chart that asks for longer passwords is no reason to replace a working one.
 */
export const STAND_INS = new Map<string, Rewrite>([
  ...each("randAlphaNum randAlpha randNumeric randAscii randBytes ago", () => constant),
  ...each("htpasswd bcrypt encryptAES genPrivateKey shuffle", digest),
  ...each(
    "genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey",
    certificate,
  ),
  // Not random, but it would reject a stand-in. This gives the same result without parsing it.
  ["buildCustomCert", { call: "list", through: 'include "kubegraft.customCert" | fromJson' }],
  // The upper bound is exclusive, so no real result equals it.
  ["randInt", { call: "max" }],
  ["uuidv4", { call: '(print "00000000-0000-4000-8000-000000000000")' }],
  ["now", { call: '(toDate "2006-01-02 15:04:05" "2001-02-03 04:05:06")' }],
]);

/** Go shuffles these lists. Sorted is one of the orders that it could have given. */
export const SORTED = new Map<string, Rewrite>([
  ["keys", { call: "keys", through: "sortAlpha", unlessPipedTo: "sortAlpha" }],
  // A template can return only text, so the list comes back in a map, with its types intact.
  [
    "values",
    {
      call: 'set ($kubegraft := dict) "in"',
      through: 'include "kubegraft.values" | get $kubegraft',
      unlessPipedTo: "sortAlpha",
    },
  ],
]);

/**
 * Fixed results for text that `tpl` runs, where no more than a name can be replaced. No template holds one by chance,
 * and none has a quote, as that text may be escaped.
 */
const IN_TPL = new Map<string, string>([
  ["now", "(toDate (print 20060102150405) (print 20010203040506))"],
  ["randInt", "max (sub 0 20010203040506)"],
  ..."ago uuidv4 randAlphaNum randAlpha randNumeric randAscii randBytes"
    .split(" ")
    .map((name, index) => [name, `print (sha1sum (print 20010203040506 ${index}))`] as const),
]);

/** For comparing renders. Two in a row would often agree on the time, or on a small number. */
export const CONTRASTS = new Map<string, Rewrite>([
  ...[...IN_TPL].flatMap(([name, call]) => (/^(now|ago|randInt)$/.test(name) ? [[name, { call }] as const] : [])),
  ["tpl", { call: "list", through: 'include "kubegraft.tpl"' }],
]);

/** From the start of an action to where a name can stand, outside string literals. For Go's RE2. */
const BEFORE_A_CALL = String.raw`\{\{(?:(?:[^"\x60}]|"(?:[^"\\]|\\.)*"|\x60[^\x60]*\x60)*?[\s(|])?`;

/** Each pass replaces one call in every action. The name is put back where it was in an escaped action after all. */
const CONTRASTING_TPL = [
  "$text := first .",
  'range until (ternary 3 0 (contains "{{" $text))',
  ...[...IN_TPL].map(([name, call]) => `$text = regexReplaceAll \`(${BEFORE_A_CALL})${name}\\b\` $text "\${1}${call}"`),
  "end",
  `tpl $text (last .) ${[...IN_TPL].map(([name, call]) => `| replace "${call}" "${name}"`).join(" ")}`,
];

/** The templates that those rewrites include. */
export const HELPERS = `
{{- define "kubegraft.values" }}{{ $all := list }}{{ range .in }}{{ $all = append $all . }}{{ end }}
  {{- $_ := set . "out" $all }}out{{ end }}
{{- define "kubegraft.customCert" }}{{ dict "Cert" (first . | b64dec) "Key" (last . | b64dec) | toJson }}{{ end }}
{{- define "kubegraft.tpl" }}${CONTRASTING_TPL.map((action) => `{{ ${action} }}`).join("")}{{ end }}
`;
