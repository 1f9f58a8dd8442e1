import { KubegraftError } from "../project/errors.ts";
import { changedPaths, type Tree, type TreeFile, textFile } from "../project/tree.ts";
import { callsAny, type Rewrite, rewriteCalls } from "./templates.ts";

/** What a chart's text tells before it is rendered. */
export interface ChartSurvey {
  /** The chart with map order fixed, where it iterates over `keys` or `values` unsorted. */
  readonly pinned: Tree | undefined;
  /** The chart with a fixed stand-in for every source of randomness, where it has one. */
  readonly probe: Tree | undefined;
  /** Values or files that `tpl` may run call such functions too, out of the stand-ins' reach. */
  readonly randomOutsideTemplates: boolean;
  readonly usesLookup: readonly string[];
  readonly readsApiVersions: boolean;
  /** The literal arguments of `.Capabilities.APIVersions.Has`, and of helpers named after it. */
  readonly testedApis: readonly string[];
}

const constant: Rewrite = { call: `coalesce "${"generated".repeat(8)}"` };
const certificate = (name: string): Rewrite => ({
  call: `list "${name}"`,
  through: 'toJson | sha256sum | dict "Key" "key" "Cert"',
});

/** Each keeps the arguments that feed its result, so a probe changes exactly when a generated value ought to. */
const STAND_INS = new Map<string, Rewrite>([
  ...["randAlphaNum", "randAlpha", "randNumeric", "randAscii", "randBytes", "ago"].map(
    (name) => [name, constant] as const,
  ),
  ...["htpasswd", "bcrypt", "encryptAES", "genPrivateKey", "shuffle"].map(
    (name) => [name, { call: `list "${name}"`, through: "toJson | sha256sum" }] as const,
  ),
  ...["genCA", "genSelfSignedCert", "genSignedCert"]
    .flatMap((name) => [name, `${name}WithKey`])
    .map((name) => [name, certificate(name)] as const),
  // The upper bound is exclusive, so no real result equals it.
  ["randInt", { call: "max" }],
  ["uuidv4", { call: '(print "00000000-0000-4000-8000-000000000000")' }],
  ["now", { call: '(toDate "2006-01-02 15:04:05" "2001-02-03 04:05:06")' }],
]);

/** Go shuffles these lists. Sorted is one of the orders that it could have given. */
const SORTED = new Map<string, Rewrite>([
  ["keys", { call: "keys", through: "sortAlpha", unlessPipedTo: "sortAlpha" }],
  ["values", { call: "list", through: 'include "kubegraft.values" | fromJsonArray', unlessPipedTo: "sortAlpha" }],
]);
const SORTED_VALUES =
  '{{- define "kubegraft.values" }}{{ $all := list }}{{ range first . }}{{ $all = append $all . }}{{ end }}{{ toJson $all }}{{ end }}';

const TEMPLATE = /^(charts\/[^/]+\/)*templates\/(?!NOTES\.txt$)/;
const NEVER_RUN = /(^|\/)NOTES\.txt$|\.(md|gotmpl)$|(^|\/)values\.schema\.json$/;

export async function surveyChart(packed: Tree, values: readonly Buffer[]): Promise<ChartSurvey> {
  const chart = await unpackSubcharts(packed);
  const templates = [...chart]
    .filter(([path]) => TEMPLATE.test(path))
    .map(([path, file]) => ({ path, text: file.data.toString("latin1") }));
  const others = [...chart]
    .filter(([path]) => !TEMPLATE.test(path) && !NEVER_RUN.test(path))
    .map(([, file]) => file.data);
  const runnable = [...others, ...values]
    .filter((data) => data.includes("{{"))
    .map((data) => data.toString("latin1").replace(/^\s*#.*/gm, ""));

  const sorted = rewriteTemplates(chart, SORTED);
  const pinned = sorted && new Map(sorted).set("templates/_kubegraft.tpl", textFile(SORTED_VALUES));
  const randomOutsideTemplates = runnable.some((text) => callsAny(text, [...STAND_INS.keys(), ...SORTED.keys()]));
  const tested = templates.flatMap(({ text }) =>
    (text.match(/apiVersions\.has.*/gi) ?? []).flatMap((line) => line.match(/(?<=")[\w.-]+\/[\w/]+(?=")/g) ?? []),
  );
  return {
    pinned,
    probe: rewriteTemplates(pinned ?? chart, STAND_INS) ?? (randomOutsideTemplates ? (pinned ?? chart) : undefined),
    randomOutsideTemplates,
    usesLookup: templates
      .filter(({ text }) => callsAny(text, ["lookup"]))
      .map(({ path }) => path)
      .sort(),
    readsApiVersions: [...templates.map(({ text }) => text), ...runnable].some((text) => text.includes("APIVersions")),
    testedApis: [...new Set(tested)].sort(),
  };
}

/** `undefined` where nothing needed rewriting. */
function rewriteTemplates(chart: Tree, rewrites: ReadonlyMap<string, Rewrite>): Tree | undefined {
  const names = [...rewrites.keys()];
  const rewritten = new Map(chart);
  for (const [path, file] of chart) {
    const text = TEMPLATE.test(path) ? file.data.toString("latin1") : "";
    if (callsAny(text, names))
      rewritten.set(path, { ...file, data: Buffer.from(rewriteCalls(text, rewrites), "latin1") });
  }
  return changedPaths(chart, rewritten).length > 0 ? rewritten : undefined;
}

async function unpackSubcharts(chart: Tree): Promise<Tree> {
  const archives = [...chart].filter(([path]) => /^(charts\/[^/]+\/)*charts\/[^/]+\.tgz$/.test(path));
  if (archives.length === 0) return chart;
  const { openArchive } = await import("../project/archive.ts");
  const unpacked = new Map<string, TreeFile>(chart);
  for (const [path, file] of archives) {
    const archive = await openArchive(file.data, path);
    unpacked.delete(path);
    for (const [member, data] of await archive.read(new Set(archive.entries.keys()))) {
      unpacked.set(`${path.replace(/\.tgz$/, "")}/${member.slice(member.indexOf("/") + 1)}`, {
        data,
        executable: false,
      });
    }
  }
  return unpackSubcharts(unpacked);
}

/** Helm would download these while rendering, and the result would then depend on a server. */
export function assertSchemasAreLocal(chart: Tree, folder: string): void {
  for (const [path, file] of chart) {
    const schema = path.endsWith("values.schema.json") ? file.data.toString() : "";
    const own = new Set([...schema.matchAll(/"\$id"\s*:\s*"([^"#]+)/g)].map((match) => match[1]));
    const remote = [...schema.matchAll(/"\$ref"\s*:\s*"(https?:[^"#]+)/g)].find((match) => !own.has(match[1]));
    if (remote === undefined) continue;
    throw new KubegraftError("remote-schema", `refers to ${remote[1]}, and rendering uses no network`, {
      place: `${folder}/${path}`,
      hint: "Set `skipSchemaValidation: true` on the package.",
    });
  }
}
