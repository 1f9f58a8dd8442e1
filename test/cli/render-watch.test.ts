import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { until } from "../../testbed/cluster/until.ts";
import { localProject } from "../support/project.ts";

const CHART = {
  "Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
  "templates/settings.yaml":
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\ndata:\n  colour: {{ .Values.colour }}\n  size: small\n",
};
const PATCH =
  "--- a/templates/settings.yaml\n+++ b/templates/settings.yaml\n@@ -6,2 +6,2 @@\n   colour: {{ .Values.colour }}\n-  size: small\n+  size: large\n";

it("renders after each kind of save, survives a bad one, and is not set off by its own files", async () => {
  const project = localProject({ app: CHART }, { app: { values: { colour: "red" } } });
  await project.ok("update");
  const child = await project.start(["render", "--watch"]);
  onTestFinished(() => void child.kill());
  let output = "";
  child.stderr.on("data", (chunk) => (output += chunk));
  child.stdout.resume();
  const rests = () => until(() => output.endsWith("Ctrl-C stops.\n"), { context: () => output });
  /** Returns what was seen as saved, and the data that it led to. */
  const after = async (save) => {
    output = "";
    save();
    await rests();
    return [...output.match(/(?<=Saved: ).*/g), project.object("ConfigMap", "app").data];
  };
  await rests();

  expect(await after(() => project.edit("kubegraft.yaml", "values:", "valeus:"))).toContainEqual({
    colour: "red",
    size: "small",
  });
  expect(output).toMatch(/kubegraft.yaml:\d+.*valeus/);

  const useFile = () => {
    project.write({ "values/app.yaml": "colour: green\n" });
    project.configure({ packages: { app: { source: { local: "upstream/app" }, valuesFiles: ["values/app.yaml"] } } });
  };
  expect(await after(useFile)).toContainEqual({ colour: "green", size: "small" });
  await until(() => output.includes('"values/app.yaml"')).then(rests);
  expect(await after(() => project.write({ "values/app.yaml": "colour: blue\n" }))).toEqual([
    '"values/app.yaml"',
    { colour: "blue", size: "small" },
  ]);
  expect(await after(() => project.write({ "patches/app/size.diff": PATCH }))).toEqual([
    '"patches/app/size.diff"',
    { colour: "blue", size: "large" },
  ]);
  expect(await after(() => project.edit("vendor/app/templates/settings.yaml", "large", "huge"))).toEqual([
    '"vendor/app/templates/settings.yaml"',
    { colour: "blue", size: "huge" },
  ]);

  child.kill("SIGINT");
  expect((await once(child, "close"))[0]).toBe(130);
});
