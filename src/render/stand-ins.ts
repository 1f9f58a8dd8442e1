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
 * Two renders in a row often agree on these, so one of the two gets other results. Each is an expression that no
 * template holds by chance, and has no quote, as it also goes into text that is escaped.
 */
const UNLIKELY = Object.entries({
  now: "(toDate (print 20060102150405) (print 20010203040506))",
  ago: "print (print 20010203040506)",
  randInt: "max (sub 0 20010203040506)",
});

/** For the second of two renders that are compared. It reaches into the text that `tpl` runs. */
export const CONTRASTS = new Map<string, Rewrite>([
  ...UNLIKELY.map(([name, call]) => [name, { call }] as const),
  ["tpl", { call: "list", through: 'include "kubegraft.tpl"' }],
]);

/** The word is put back wherever it was only text. */
const CONTRASTING_TPL = [
  "$text := first .",
  ...UNLIKELY.map(([name, call]) => `$text = regexReplaceAll \`([\\s({|])${name}\\b\` $text "\${1}${call}"`),
  `tpl $text (last .) ${UNLIKELY.map(([name, call]) => `| replace "${call}" "${name}"`).join(" ")}`,
];

/** The templates that those rewrites include. */
export const HELPERS = `
{{- define "kubegraft.values" }}{{ $all := list }}{{ range .in }}{{ $all = append $all . }}{{ end }}
  {{- $_ := set . "out" $all }}out{{ end }}
{{- define "kubegraft.customCert" }}{{ dict "Cert" (first . | b64dec) "Key" (last . | b64dec) | toJson }}{{ end }}
{{- define "kubegraft.tpl" }}${CONTRASTING_TPL.map((action) => `{{ ${action} }}`).join("")}{{ end }}
`;
