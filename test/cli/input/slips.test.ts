// Mistakes that a newcomer makes. Each must be named where the user can mend it.

import { expect, it } from "vitest";
import { describePatch } from "../../../src/patch/index.ts";
import { parseConfig } from "../../../src/project/config/parse.ts";
import { tempFolder } from "../../support/folders.ts";
import { chart, dataTemplate, manifests, object } from "../../support/manifests.ts";
import { localProject } from "../../support/project.ts";
import { patchOf } from "../../unit/patch/support.ts";

async function vendored() {
  const project = localProject({ web: manifests(object("ConfigMap", "c", { data: { a: "one" } })) });
  await project.ok("update");
  return project;
}

it("names a misplaced patch in render and check, and takes no path for a package", async () => {
  const project = await vendored();
  project.write({ "patches/wbe/a.yaml": "", "patches/web/clusters/defualt/a.yaml": "", "patches/web/a.yaml.txt": "" });
  expect((await project.ok("render", "web")).stderr).toMatch(/patches\/wbe is not applied.*Did you mean "web"/);
  expect((await project.json("check")).findings.map(({ rule, place }) => `${rule} ${place}`)).toEqual([
    "stray-patch patches/wbe",
    "stray-patch patches/web/a.yaml.txt",
    "stray-patch patches/web/clusters/defualt",
  ]);
  expect(await project.refuses(2, "render", "web/")).toContain('Did you mean "web"?');
});

it("names the user's own file, not its copy", async () => {
  const project = await vendored();
  project.write({ "upstream/web/more.yaml": "a: 1\nb: {{ x }}\n" });
  expect(await project.refuses(1, "update")).toContain("upstream/web/more.yaml:2: not valid YAML");
});

it("names the line that asks for a missing values file, and the likely one", async () => {
  const project = localProject({ a: chart({ "c.yaml": dataTemplate("ConfigMap", "c", { a: "b" }) }) });
  project.configure("packages:\n  a:\n    source: { local: upstream/a }\n    valuesFiles: prod.yml\n");
  project.write({ "prod.yaml": "" });
  expect(await project.refuses(2, "update")).toMatch(/kubegraft\.yaml:4: .*\n.*Did you mean "prod\.yaml"/);
});

it.each([
  ["local:\u00a0chart", /no-break/],
  ["local:chart", /space after the colon/],
])("tells why %j is text and not a map", (entry, hint) => {
  expect(() => parseConfig(`packages:\n  a:\n    source:\n      ${entry}\n`)).toThrow(
    expect.objectContaining({ message: "packages.a.source must be a map", hint: expect.stringMatching(hint) }),
  );
});

it("warns of a cluster whose last package was commented out", async () => {
  const project = await vendored();
  project.configure(`${project.read("kubegraft.yaml")}clusters:\n  default:\n    packages:\n      # web: {}\n`);
  expect((await project.ok("render")).stderr).toContain("kubegraft.yaml:7: `packages` is blank");
});

it("tells the way out of a conflict in the lock, and reviews nothing as removed meanwhile", async () => {
  const [base, project] = [await vendored(), await vendored()];
  project.edit("kubegraft.lock", "packages:", "<<<<<<< ours\npackages:");
  expect(await project.refuses(2, "render")).toContain("update --locked");
  expect((await project.ok("diff", base.root, project.root)).stdout).not.toContain("web");
});

it("warns of converted line ends, and of no-break spaces that a patch adds", async () => {
  const project = await vendored();
  project.edit("vendor/web/all.yaml", /\n/g, "\r\n");
  project.write({ "vendor/web/notes.txt": "\u00a0\u00a0key: 1\n" });
  const { stderr } = await project.ok("patch", "save", "web", "fix");
  expect(stderr).toContain("the line ends of all.yaml are not upstream's");
  expect(stderr).toMatch(/patches\/web\/fix\.diff:\d+ adds a line that is indented with no-break spaces/);
});

it("points from a folder inside a project to its top, and from kubegraft.yml to the right name", async () => {
  const project = await vendored();
  expect((await project.exits(2, "-C", project.path("vendor/web"), "render")).stderr).toContain(
    `Run it in ${project.root},`,
  );
  expect((await project.exits(2, "-C", tempFolder({ "kubegraft.yml": "" }), "render")).stderr).toContain("Rename");
});

it.each([
  ["version: >=3.1", /in quotes/],
  ["version: *", /in quotes/],
  ["chart:web", /space after the colon/],
])("explains %s", (line, hint) => {
  expect(() => parseConfig(`packages:\n  a:\n    source:\n      ${line}\n      helm: x\n`)).toThrow(
    expect.objectContaining({ hint: expect.stringMatching(hint) }),
  );
});

const PATCH = "--- a/f\n+++ b/f\n@@ -1,2 +1,3 @@\n a\n+b\n c\n";

it.each([
  ["context that lost its space", PATCH.replace(" a\n", "a\n"), /4 a line of a hunk must start/],
  ["a no-break space before its context", PATCH.replace(" a\n", "\u00a0a\n"), /4 .*no-break/],
  ["no-break spaces throughout", PATCH.replaceAll(" ", "\u00a0"), /no-break/],
  ["colours", PATCH.replace(/^(?=.)/gm, "\x1b[1m"), /--no-color/],
])("explains a pasted patch with %s", (_, text, expected) => {
  let said = "";
  try {
    describePatch(patchOf(text));
  } catch ({ place, message, hint }) {
    said = `${place} ${message} ${hint}`;
  }
  expect(said).toMatch(expected);
});
