import { availableParallelism } from "node:os";
import { join, posix } from "node:path";
import { KubegraftError } from "../../base/errors.ts";
import { limiter } from "../../base/parallel.ts";
import type { Occasion } from "../../gitops/hooks.ts";
import { decodeYaml } from "../../objects/decode-yaml.ts";
import { isFields, listAt } from "../../objects/object.ts";
import { readDocuments } from "../../objects/read-yaml.ts";
import { KUSTOMIZATION_FILES } from "../../prepare/object-steps.ts";
import type { Release } from "../../project/clusters.ts";
import { withTempFolder, writeFile, writeTree } from "../../system/files.ts";
import { run } from "../../system/process.ts";
import type { Tool } from "../../system/tools/find.ts";
import type { Input, Loaded } from "../model.ts";
import { type Parsed, readPrinted } from "./manifests.ts";

/** The keys of a kustomization whose entries may be URLs. */
const PATH_LISTS = "resources bases components crds patches patchesStrategicMerge generators transformers".split(" ");
const TIMEOUT_SECONDS = 300;
/** One more program runs than there are cores, because none can be started while this process parses an output. */
const whenACoreIsFree = limiter(availableParallelism() + 1);

export function helmTemplate(
  helm: Tool,
  input: Input,
  release: Release,
  values: readonly Buffer[],
  apiVersions: readonly string[],
  parsed: Parsed,
  occasion: Occasion,
): Promise<Loaded> {
  return print("helm", helm, input, parsed, (chart, scratch) => [
    "template",
    `--name-template=${release.releaseName}`,
    chart,
    `--namespace=${release.namespace}`,
    `--kube-version=${release.kubernetes.replace(/^v?(\d+\.\d+)$/, "$1.0")}`,
    `--api-versions=${apiVersions.join(",")}`,
    "--include-crds",
    ...(occasion === "upgrade" ? ["--is-upgrade"] : []),
    ...(release.skipSchemaValidation ? ["--skip-schema-validation"] : []),
    ...values.map((data, index) => {
      writeFile(join(scratch, `values-${index}.yaml`), data);
      return `--values=values-${index}.yaml`;
    }),
  ]);
}

/** `input` is the whole package, as a kustomization may use its sibling folders. */
export function kustomizeBuild(kustomize: Tool, input: Input, path: string): Promise<Loaded> {
  assertNoRemoteBases(input);
  // Kustomize always gets a copy, because in place `../` would reach the rest of the repository.
  return print("kustomize", kustomize, { ...input, onDisk: undefined }, new Map(), (folder) => [
    "build",
    join(folder, path),
  ]);
}

function assertNoRemoteBases({ tree, folder }: Input): void {
  for (const [path, file] of tree) {
    if (!KUSTOMIZATION_FILES.includes(posix.basename(path))) continue;
    const place = `${folder}/${path}`;
    const text = decodeYaml(file.data, (line) => `${place}:${line}`);
    const [document] = readDocuments(text, place);
    const listed = PATH_LISTS.flatMap((key) => listAt(document?.value, key));
    const entries = listed.map((entry) => (isFields(entry) ? entry.path : entry));
    const remote = entries.find(
      (entry) => typeof entry === "string" && /^(\w+:\/\/|git::|[\w.-]+@[\w.-]+:|github\.com[/:])\S*$/.test(entry),
    );
    if (remote === undefined) continue;
    throw new KubegraftError("remote-base", `refers to ${remote}, and rendering uses no network`, {
      place,
      hint: "Add it as another `source` with `into`, and point the kustomization at that folder with a `replace` step.",
    });
  }
}

function print(
  program: string,
  tool: Tool,
  input: Input,
  parsed: Parsed,
  argsFor: (folder: string, scratch: string) => string[],
): Promise<Loaded> {
  const printed = whenACoreIsFree(() =>
    withTempFolder(async (scratch) => {
      const folder = input.onDisk ?? join(scratch, "package");
      if (input.onDisk === undefined) writeTree(folder, input.tree);
      // No HELM_*, kubeconfig, plugin or time zone of this machine may shape the output.
      const env = {
        PATH: process.env.PATH,
        SystemRoot: process.env.SystemRoot,
        HOME: scratch,
        USERPROFILE: scratch,
        TZ: "UTC",
        // These runs are short and have one thread of work, so Go's defaults would waste a tenth of their time.
        // Most runs end before their first garbage collection. The limit is soft: near it, Go collects more often.
        GOGC: "1600",
        GOMEMLIMIT: "512MiB",
        GOMAXPROCS: "1",
      };
      const result = await run(tool.path, argsFor(folder, scratch), {
        cwd: scratch,
        env,
        timeoutSeconds: TIMEOUT_SECONDS,
      });
      return { ...result, remarks: remarksIn(result.stderr.replaceAll(folder, input.folder)) };
    }),
  );
  return printed.then(({ ok, stdout, remarks }) => {
    if (!ok)
      throw new KubegraftError("render-failed", `${program} failed: ${remarks.join("\n")}`, { place: input.folder });
    const output = readPrinted(stdout.toString(), input.folder, program, parsed);
    output.notices.push(...remarks.map((remark) => ({ level: "warning" as const, message: `${program}: ${remark}` })));
    return output;
  });
}

function remarksIn(stderr: string): string[] {
  const lines = stderr.split("\n").map((line) => line.replace(/^(Error: |level=\w+ msg=|# Warning: )/, "").trimEnd());
  return [...new Set(lines)].filter((line) => line !== "" && !line.startsWith("Use --debug"));
}
