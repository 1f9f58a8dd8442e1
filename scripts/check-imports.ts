// Holds `src/` to the direction of imports in docs/architecture.md. Biome forbids cycles between files.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const BASE = ["api/", "objects/", "project/"];

/** What each folder may import besides itself. `cli/` may import any, and none may import it. */
const ALLOWED: Readonly<Record<string, readonly string[]>> = {
  check: [...BASE, "gitops/", "render/", "sources/", "update/"],
  update: [...BASE, "patch/", "prepare/", "render/", "sources/"],
  review: [...BASE, "gitops/", "patch/text/", "render/manifests.ts"],
  scaffold: [...BASE, "sources/"],
  image: [...BASE, "sources/"],
  fleet: [...BASE, "runtime/kube/"],
  render: [...BASE, "constructs/runtime/", "gitops/", "patch/", "prepare/"],
  "index.ts": [...BASE, "constructs/"],
  // The app is a process of its own, and shares these files with the render that starts it.
  constructs: [
    ...BASE,
    "check/schema/validate.ts",
    "render/app-protocol.ts",
    "render/manifests.ts",
    "cdk8s",
    "constructs",
  ],
  prepare: [...BASE, "sources/"],
  sources: BASE,
  patch: BASE,
  gitops: BASE,
  runtime: ["api/", "project/errors.ts", "project/lists.ts", "project/parallel.ts", "project/text.ts"],
  api: ["objects/object.ts", "project/lists.ts", "project/parallel.ts", "project/text.ts"],
  objects: ["project/"],
  project: ["api/names.ts", "objects/"],
};

const source = process.argv[2] ?? "src";
const files = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
const faults = files.flatMap((file) => faultsIn(file.replaceAll("\\", "/")));
for (const fault of faults) console.error(`${source}/${fault}`);
process.exitCode = faults.length > 0 ? 1 : 0;

function faultsIn(file: string): string[] {
  const [folder = ""] = file.split("/");
  if (folder === "cli") return [];
  const allowed = ALLOWED[folder];
  if (!allowed) return [`${file}: say what ${folder} may import, in scripts/check-imports.ts`];
  const text = readFileSync(`${source}/${file}`, "utf8");
  return [...text.matchAll(/(?:\bfrom |\bimport[ (])"(\.[^"]+|cdk8s[^"]*|constructs)"/g)]
    .map(([, path = ""]) => (path.startsWith(".") ? posix.join(posix.dirname(file), path) : path))
    .filter((target) => ![`${folder}/`, ...allowed].some((prefix) => target.startsWith(prefix)))
    .map((target) => `${file}: may not import ${target}`);
}
