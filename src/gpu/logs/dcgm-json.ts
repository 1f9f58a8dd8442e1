import { z } from "zod";
import { type DcgmResult, type DcgmRun, type DcgmTest, type DcgmWarning, numbersIn, statusOf } from "./dcgm-run.ts";
import { findJson } from "./json.ts";

export const DCGM_JSON = /"(?:DCGM (?:GPU )?Diagnostic|test_categories|runtime_error)"/;

const ids = z.union([z.string(), z.number(), z.array(z.number())]).optional();
const warning = z.union([
  z.string().transform((text): DcgmWarning => ({ text })),
  z
    .object({ warning: z.string().default(""), error_severity: z.number().optional() })
    .transform((read): DcgmWarning => ({ text: read.warning, severity: read.error_severity })),
]);

const result = z.object({
  status: z.string(),
  gpu_id: ids,
  gpu_ids: ids,
  entity_id: ids,
  entity_group: z.string().default("GPU"),
  warnings: z.union([z.array(warning), warning.transform((one) => [one])]).nullish(),
});

const test = z.object({
  name: z.string(),
  results: z.array(result.nullable()).nullish(),
  test_summary: result.nullish(),
});

const details = z.object({
  version: z.string().optional(),
  "Driver Version Detected": z.string().optional(),
  "GPU Device IDs": z.array(z.unknown()).optional(),
  runtime_error: z.string().optional(),
});

const diagnostic = details.extend({
  test_categories: z
    .array(z.object({ category: z.string().default(""), tests: z.array(test.nullable()).nullish() }).nullable())
    .nullish(),
});

/** DCGM 3 uses the first root key. DCGM 4 uses the second, and has the details under `metadata`. */
const output = details.extend({
  "DCGM GPU Diagnostic": diagnostic.optional(),
  "DCGM Diagnostic": diagnostic.optional(),
  metadata: details.optional(),
  entity_groups: z.array(z.object({ entity_group: z.string(), entities: z.array(z.unknown()).nullish() })).nullish(),
});

/** `--iterations` wraps the outputs in a list. */
const outputs = z.union([
  z.object({ iterations: z.array(output) }).transform(({ iterations }) => iterations),
  output.transform((one) => [one]),
]);

export function readDcgmJson(text: string): DcgmRun {
  const { documents, problem } = findJson(text, DCGM_JSON);
  const run: DcgmRun = { tests: [], problem };
  for (const document of documents) {
    const { data } = outputs.safeParse(document);
    if (!data) return { ...run, problem: "malformed" };
    for (const one of data) addOutput(run, one);
  }
  return run;
}

function addOutput(run: DcgmRun, read: z.infer<typeof output>): void {
  const root = read["DCGM Diagnostic"] ?? read["DCGM GPU Diagnostic"];
  for (const place of [read.metadata, root, read]) {
    run.version ??= place?.version;
    run.driver ??= place?.["Driver Version Detected"];
    run.gpus ??= place?.["GPU Device IDs"]?.length;
    run.error ||= place?.runtime_error || undefined;
  }
  run.gpus ??= read.entity_groups?.find((group) => group.entity_group === "GPU")?.entities?.length;
  if (!root?.test_categories && !run.error) run.problem ??= "malformed";
  for (const group of root?.test_categories ?? [])
    for (const one of group?.tests ?? []) if (group && one) run.tests.push(readTest(one, group.category));
}

function readTest({ name, results, test_summary }: z.infer<typeof test>, category: string): DcgmTest {
  const all = [...(results ?? []), test_summary].flatMap((one) => one ?? []);
  return { name, category, results: all.map(readResult), warnings: all.flatMap((one) => one.warnings ?? []) };
}

function readResult(read: z.infer<typeof result>): DcgmResult {
  const id = read.entity_id ?? read.gpu_id ?? read.gpu_ids;
  const gpus = read.entity_group === "GPU" ? numbersIn(String(id ?? "")) : [];
  return { status: statusOf(read.status), ofDevice: id !== undefined, gpus };
}
