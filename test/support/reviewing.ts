import { sha256 } from "../../src/base/tree.ts";
import { writeYaml } from "../../src/objects/write-yaml.ts";
import { markdownLines, review, reviewJson, textLines } from "../../src/review/index.ts";
import { gitRepository, type TestRepository } from "./git.ts";
import { object } from "./manifests.ts";

type Files = Record<string, string>;

/** Lays objects out as the files of one sync unit. */
export const rendered = (objects, { cluster = "default", folder = "packages/app/main" } = {}): Files =>
  Object.fromEntries(
    objects.map((each) => {
      const group = each.apiVersion.endsWith("kubegraft.dev/v1alpha1") ? ".kubegraft.dev" : "";
      const name = `${each.kind.toLowerCase()}${group}_${each.metadata.name.replaceAll("/", "-")}.yaml`;
      return [`rendered/${cluster}/${folder}/${name}`, writeYaml(each)];
    }),
  );

const sideOf = (given: Files | object[], label: string) => {
  const files = new Map(Object.entries(Array.isArray(given) ? rendered(given) : given));
  return {
    label,
    files: new Map([...files].map(([path, text]) => [path, sha256(text)])),
    read: async (paths) =>
      new Map(paths.filter((path) => files.has(path)).map((path) => [path, Buffer.from(files.get(path) ?? "")])),
    tree: async () => new Map(),
  };
};

/** Reviews two trees held in memory, in every format. */
export async function reviewOf(before: Files | object[], after: Files | object[]) {
  const notices: string[] = [];
  const sides = { before: sideOf(before, "old"), after: sideOf(after, "new") };
  const result = await review(sides, ({ message }) => notices.push(message));
  return {
    notices,
    // biome-ignore lint/suspicious/noExplicitAny: tests reach into any field
    ...(reviewJson(result) as any),
    get text() {
      return textLines(result)
        .map((line) => (typeof line === "string" ? line : line.text))
        .join("\n");
    },
    get markdown() {
      return markdownLines(result).join("\n");
    },
  };
}

/** Commits a project to a new repository, and tags that commit `start`. */
export function commitAsStart(root: string): TestRepository {
  const repository = gitRepository(root);
  repository.commit({});
  repository.tag("start");
  return repository;
}

/** Undoes every commit and edit since `commitAsStart`. */
export function resetToStart(repository: TestRepository): void {
  repository.git("reset", "--hard", "start");
  repository.git("clean", "-fd");
}

/** Returns a copy with `value` set at a dotted path. The field is removed if `value` is `undefined`. */
export function set(given, path: string, value: unknown) {
  const copy = structuredClone(given);
  const steps = path.split(".");
  let parent = copy;
  for (const step of steps.slice(0, -1)) parent = parent[step] ??= {};
  if (value === undefined) delete parent[steps.at(-1) ?? ""];
  else parent[steps.at(-1) ?? ""] = value;
  return copy;
}

export const kind = (apiVersion: string, name: string, fields: object = {}, metadata: object = {}) => ({
  ...object(name, "it", fields, metadata),
  apiVersion,
});
