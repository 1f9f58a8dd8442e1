import { once } from "node:events";
import { devNull } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { until } from "../../testbed/cluster/until.ts";
import { ageKeys } from "../support/age.ts";
import { helmRepository } from "../support/archives.ts";
import { tempFolder } from "../support/folders.ts";
import { basic, serve, serveFiles } from "../support/http.ts";
import { chart, dataTemplate } from "../support/manifests.ts";
import { localProject, TestProject } from "../support/project.ts";

const MARK = "s3cret-mark";
const LOGIN = basic("someone", MARK);
const MANIFEST = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: plain\n";
const withLogin = (url: string) => url.replace("://", `://someone:${MARK}@`);
const withoutTimes = (stderr: string) => stderr.replace(/\(\d+ ms\)$/gm, "(TIME)");

/** A project that reads no login of this machine. */
function isolated(config: object, netrc = "") {
  const project = new TestProject(config);
  const home = tempFolder({ ".netrc": netrc });
  Object.assign(project.env, {
    NETRC: join(home, ".netrc"),
    HELM_REPOSITORY_CONFIG: join(home, "repositories.yaml"),
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
    SOME_TOKEN: MARK,
  });
  return project;
}

it("shows each request and command, and no login, token or value", async () => {
  const files = {
    "templates/secret.yaml": dataTemplate("Secret", "s", { a: "{{ .Values.password }}", b: "{{ randAlpha 9 }}" }),
  };
  const charts = await serveFiles(helmRepository([{ name: "app", version: "1.0.0", files }]), { authorization: LOGIN });
  const stored = await serveFiles({ "stored.yaml": MANIFEST }, { authorization: LOGIN });
  const storage = await serveFiles({ [`${MARK}/moved.yaml`]: MANIFEST });
  const location = `${withLogin(storage.url)}/${MARK}/moved.yaml?signature=${MARK}`;
  const front = await serve((_, response) => response.writeHead(302, { location }).end());
  const packages = {
    app: { source: { helm: withLogin(charts.url), chart: "app" }, values: { password: MARK }, secrets: "sops" },
    stored: { source: { url: `${stored.url}/stored.yaml` } },
    moved: { source: { url: `${front.url}/moved.yaml?token=${MARK}` } },
  };
  const sops = { age: (await ageKeys()).recipient };
  const project = isolated({ packages, sops }, `machine 127.0.0.1 login someone password ${MARK}\n`);

  const { stdout, stderr } = await project.ok("update", "--verbose", "--format", "json");
  expect(JSON.parse(stdout).packages).toHaveLength(3);
  expect(withoutTimes(stderr).split("\n")).toEqual(
    expect.arrayContaining([
      `request: GET ${charts.url}/index.yaml -> 200 (TIME)`,
      `request: GET ${stored.url}/stored.yaml -> 401 (TIME)`,
      `request: GET ${stored.url}/stored.yaml -> 200 (TIME)`,
      `request: GET ${front.url}/moved.yaml -> 302 (TIME)`,
      `request: GET ${storage.url}/... (redirected) -> 200 (TIME)`,
      expect.stringMatching(/^run: \S*helm template .* --api-versions=\S{1,60}\.\.\. .*-> exit 0 \(TIME\)$/),
      expect.stringMatching(/^run: \S*sops .*encrypt .*-> exit 0 \(TIME\)$/),
    ]),
  );
  for (const secret of [MARK, "someone", LOGIN.slice("Basic ".length)]) expect(stderr).not.toContain(secret);
});

it("shows a git command that fails, without the login in its URL", async () => {
  const { url } = await serveFiles({});
  const project = isolated({ packages: { app: { source: { git: `${withLogin(url)}/app.git`, ref: "main" } } } });
  const { stderr } = await project.exits(1, "--verbose", "update");
  expect(stderr).toMatch(new RegExp(`^run: git .* ls-remote .* ${url}/app.git .*-> exit 128 \\(\\d+ ms\\)$`, "m"));
  expect(stderr).not.toMatch(new RegExp(`${MARK}|someone`));
});

it("names the request that an interrupted run was waiting for", async () => {
  const silent = await serve(() => {});
  const project = isolated({ packages: { app: { source: { url: `${silent.url}/app.yaml` } } } });
  const child = await project.start(["update", "--verbose"]);
  onTestFinished(() => void child.kill());
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk));
  await until(() => silent.requests.length > 0);
  child.kill("SIGINT");
  await once(child, "close");
  expect(withoutTimes(stderr)).toContain(`request: GET ${silent.url}/app.yaml -> unfinished (TIME)\n`);
});

it("is silent without the flag, which a group of commands takes anywhere and `render --watch` passes on", async () => {
  const project = localProject({ app: chart({ "plain.yaml": MANIFEST }) });
  expect((await project.ok("update")).stderr).toBe("");
  await project.ok("patch", "--verbose", "list");

  project.emptyCache();
  const child = await project.start(["render", "--watch", "--verbose"]);
  onTestFinished(() => void child.kill());
  let stderr = "";
  child.stderr.on("data", (chunk) => (stderr += chunk));
  child.stdout.resume();
  await until(() => stderr.includes("Ctrl-C stops."), { context: () => stderr });
  expect(stderr).toMatch(/^run: \S*helm template /m);
  expect(stderr).toMatch(/^run: .* --verbose render -> exit 0 /m);
});
