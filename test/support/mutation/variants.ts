import { join } from "node:path";
import { textFile } from "../../../src/base/tree.ts";
import { isFields, type KubeObject } from "../../../src/objects/object.ts";
import { readDocuments } from "../../../src/objects/read-yaml.ts";
import { readTree, withTempFolder, writeTree } from "../../../src/system/files.ts";
import { run } from "../../../src/system/process.ts";
import { findTool } from "../../../src/system/tools/find.ts";
import { SHARED } from "../checkout.ts";
import type { Files } from "./scenarios.ts";

export const chartFolder = (chart: string): string => join(SHARED, "corpus/charts", chart);

export interface Rendered {
  readonly objects: KubeObject[];
  readonly duplicateKeys: { object: string; key: string }[];
}

/** Returns the render of some files, or undefined if it is not valid YAML. */
export type Renderer = (files: Files) => Rendered | undefined;

/**
 * Renders many variants of a chart's templates in one run of helm. Each is a helper file, and one template prints them
 * all as JSON strings, so a variant that is not valid YAML does not fail the others.
 */
export async function renderVariants(chart: string, variants: readonly Files[]): Promise<Renderer> {
  const texts = [...new Set(variants.flat())];
  const tree = new Map([...readTree(chartFolder(chart))].filter(([path]) => !/^(crds|files)\//.test(path)));
  const lines = texts.map((text, index) => {
    tree.set(`templates/_variant${index}.tpl`, textFile(text));
    return `variant${index}: {{ include (print .Template.BasePath "/_variant${index}.tpl") . | toJson }}`;
  });
  // The rule files of victoria-metrics-k8s-stack read this from their context.
  tree.set("templates/variants.yaml", textFile(`{{ $_ := set . "targetNamespace" ".*" }}\n${lines.join("\n")}\n`));

  const helm = await findTool("helm", () => {});
  const { ok, stdout, stderr } = await withTempFolder((folder) => {
    writeTree(folder, tree);
    const flags = ["--namespace", chart, "--kube-version", "1.34.0", "--show-only", "templates/variants.yaml"];
    return run(helm.path, ["template", chart, folder, ...flags], { timeoutSeconds: 600 });
  });
  if (!ok) throw new Error(`helm could not render the variants of ${chart}: ${stderr}`);
  const printed = [...stdout.toString().matchAll(/^variant(\d+): (.*)$/gm)];
  const outputs = new Map(printed.map(([, index, json = ""]) => [texts[Number(index)], JSON.parse(json) as string]));
  if (outputs.size !== texts.length) throw new Error(`helm printed ${outputs.size} of ${texts.length} variants`);

  const renders = new Map<string, Rendered | undefined>();
  return (files) => {
    const yaml = files.map((text) => outputs.get(text)).join("\n---\n");
    if (!renders.has(yaml)) renders.set(yaml, parse(yaml));
    return renders.get(yaml);
  };
}

function parse(yaml: string): Rendered | undefined {
  try {
    const documents = readDocuments(yaml, "variant").filter(({ value }) => isFields(value));
    return {
      objects: documents.map(({ value }) => value as KubeObject),
      duplicateKeys: documents.flatMap(({ duplicateKey: key }) => (key ? [{ object: "an object", key }] : [])),
    };
  } catch {
    return undefined;
  }
}
