import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { parseImageReference } from "../../../src/base/image-reference.ts";
import { pinImage, withImage } from "../../../src/image/pin.ts";
import { parseConfig } from "../../../src/project/config/parse.ts";
import { changeProject } from "../../../src/project/project.ts";
import { tempFolder } from "../../support/folders.ts";

const DIGEST = `sha256:${"0".repeat(64)}`;
const IMAGE = `registry.example.com/runtime@${DIGEST}`;

it.each([
  ["", "runtime:\n  image: $\n"],
  ["# soon\n", "# soon\nruntime:\n  image: $\n"],
  ["packages: {}", "packages: {}\nruntime:\n  image: $\n"],
  ["runtime: true  # GPUs\npackages: {}\n", "runtime:  # GPUs\n  image: $\npackages: {}\n"],
  ["runtime:\n  # agent: true\npackages: {}\n", "runtime:\n  image: $\n  # agent: true\npackages: {}\n"],
  ["runtime: # GPUs\n", "runtime: # GPUs\n  image: $\n"],
  [
    "runtime:\n    agent: true # root\n\n# next\nrepoPath: a\n",
    "runtime:\n    agent: true # root\n    image: $\n\n# next\nrepoPath: a\n",
  ],
  ["runtime:\r\n  agent: true\r\n", "runtime:\r\n  agent: true\r\n  image: $\r\n"],
  ["runtime:\n  image: 'old'   # pinned\n", "runtime:\n  image: $   # pinned\n"],
  ["runtime:\n  image: >-\n    old\n  agent: true\n", "runtime:\n  image: $\n  agent: true\n"],
  ["runtime:\n  image:\n  agent: true\n", "runtime:\n  image: $\n  agent: true\n"],
  ["runtime: {}\n", "runtime: { image: $ }\n"],
  ["runtime: { agent: true }\n", "runtime: { image: $, agent: true }\n"],
  ["{ runtime: true }\n", "{ runtime: { image: $ } }\n"],
  ["x-a: &a { agent: true }\nruntime: *a\n", "x-a: &a { agent: true }\nruntime: { <<: *a, image: $ }\n"],
])("changes only the image in %j", (before, after) => {
  expect(withImage(before, [], IMAGE)).toBe(after.replace("$", IMAGE));
});

it("refuses an edit that an anchor would carry to another setting", () => {
  const text = "runtime: &all\n  agent: true\nclusters:\n  prod: { runtime: *all }\n";
  expect(() => withImage(text, [], IMAGE)).toThrow("cannot be set by itself");
});

it("pins in any mix of styles and comments, and loses no comment", () => {
  const filler = fc.constantFrom("", "\n", "# a\n", "  # b\n", "\n# c\n\n");
  const runtime = fc.constantFrom(
    ...["", "runtime: true", "runtime:", "runtime: {agent: true,}", '"runtime":\n   image: "old"'],
    ...["runtime:\n  agent:\n    nodeSelector:\n      a: b", "runtime:\n  clusters:\n  - default"],
  );
  const parts = fc.tuple(filler, runtime, fc.constantFrom("\n", " # d\n", "  \n"), filler, filler, fc.boolean());
  const image = fc.constantFrom(IMAGE, `[::1]:5000/runtime:v1@${DIGEST}`);
  const property = fc.property(parts, image, ([before, setting, end, between, after, crlf], pinned) => {
    const lines = `${before}${setting}${end}${between}packages: {}\n${after}`;
    const text = crlf ? lines.replaceAll("\n", "\r\n") : lines;
    const edited = withImage(text, [], pinned);
    expect(parseConfig(edited).config.runtime).toMatchObject({ image: pinned });
    expect(edited.match(/#.*/g)).toEqual(text.match(/#.*/g));
    expect(withImage(edited, [], pinned)).toBe(edited);
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});

async function pin(config: string) {
  const root = tempFolder({ "kubegraft.yaml": config });
  const said: string[] = [];
  const notify = ({ message }) => void said.push(message);
  const pinned = await changeProject(root, notify, async (project) => pinImage(project, IMAGE));
  return { pinned, said, text: readFileSync(join(root, "kubegraft.yaml"), "utf8").replaceAll(IMAGE, "$") };
}

it("turns the runtime on in no cluster that the file left without it", async () => {
  expect((await pin("\ufeffclusters:\n  cpu: {}\n  gpu:\n    runtime: true\n")).text).toBe(
    "\ufeffclusters:\n  cpu: {}\n  gpu:\n    runtime:\n      image: $\n",
  );
  expect(await pin("runtime: false\n")).toMatchObject({ pinned: false, text: "runtime: false\n" });
});

it("says when a cluster keeps an image of its own", async () => {
  const { said } = await pin("runtime: true\nclusters: { prod: { runtime: { image: old } } }\n");
  expect(said).toEqual(["cluster prod keeps its own runtime.image"]);
});

it("reads references as container runtimes do", () => {
  expect(parseImageReference(`localhost:5000/a/b-c:v1.2@${DIGEST}`)).toEqual({
    repository: "localhost:5000/a/b-c",
    registry: "localhost:5000",
    tag: "v1.2",
    digest: DIGEST,
  });
  expect(parseImageReference("library/node:22")).toMatchObject({ registry: undefined, tag: "22" });
  for (const bad of [
    "",
    "--help",
    "a b",
    "example.com/App",
    "https://example.com/a",
    "a@sha256:12",
    "u:p@example.com/a",
  ])
    expect(parseImageReference(bad), bad).toBeUndefined();
});
