import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { parseImageReference } from "../../../src/base/image-reference.ts";
import { buildImage } from "../../../src/image/build.ts";
import { transportFlags } from "../../../src/image/crane.ts";
import { tempFolder } from "../../support/folders.ts";
import { CHECKOUT, TestProject } from "../../support/project.ts";
import { tool } from "../../support/readers.ts";
import { startRegistry } from "../../support/registry.ts";
import { baseLayout, imageIn } from "./bases.ts";

let host: string;
let cranePath: string;
let path: string;
const crane = (...args: string[]) => execFileSync(cranePath, args, { stdio: "pipe", maxBuffer: 2 ** 26 });

beforeAll(async () => {
  vi.stubEnv("DOCKER_CONFIG", tempFolder());
  [{ host }, cranePath] = await Promise.all([startRegistry(), tool("crane")]);
  path = `${dirname(cranePath)}:${process.env.PATH}`;
});

async function build(base: string, options: object = {}) {
  const folder = tempFolder();
  const warnings: string[] = [];
  const notify = ({ level, message }) => level === "warning" && warnings.push(message);
  const built = await buildImage({ base, folder, output: "out", mirrors: {}, plainHttp: false, notify, ...options });
  return { ...built, warnings, output: built.output as string };
}

it("pushes an image whose entry point runs, and pins it for the render", async () => {
  const platforms = ["linux/amd64", "linux/arm64/v8", "windows/amd64", "unknown/unknown"];
  crane("push", baseLayout({ platforms, docker: true }), `${host}/node:22`);
  const config = `runtime:  # for the GPUs\n  baseImage: ${host}/node:22\n  agent: true\n`;
  const project = new TestProject(config);
  project.env.PATH = path;

  const { digest, image, ...report } = await project.json("image", "--push", `${host}/platform/runtime:v1`);
  expect(report).toMatchObject({
    pinned: true,
    platforms: ["linux/amd64", "linux/arm64/v8"],
    base: `${host}/node:22@${crane("digest", `${host}/node:22`).toString().trim()}`,
  });
  expect(crane("digest", `${host}/platform/runtime:v1`).toString().trim()).toBe(digest);
  expect(project.read("kubegraft.yaml")).toBe(`${config}  image: "${host}/platform/runtime:v1@${digest}"\n`);
  crane("validate", "--remote", image);

  const root = tempFolder();
  execFileSync("tar", ["-xC", root], { input: crane("export", "--platform", "linux/arm64", image, "-") });
  expect(readFileSync(join(root, "etc/platform"), "utf8")).toBe("linux/arm64/v8");
  const { config: settings } = JSON.parse(crane("config", "--platform", "linux/arm64", image).toString());
  expect(settings).toMatchObject({ User: "65532:65532", Entrypoint: ["/nodejs/bin/node", "/app/runtime.mjs"] });
  // No node_modules is in reach of that folder.
  const ran = spawnSync(process.execPath, [join(root, settings.Entrypoint[1]), "nonsense"], { cwd: root, env: {} });
  expect(`${ran.stdout}${ran.stderr}`).toMatch(/controller.*agent/s);
  expect(ran.status).toBe(2);

  await project.ok("render");
  const workloads = [
    project.object("Deployment", "kubegraft-controller"),
    project.object("DaemonSet", "kubegraft-agent"),
  ];
  expect(workloads.map(({ spec }) => spec.template.spec.containers[0].image)).toEqual([image, image]);
});

it("gives the same digest from another installation, folder, time and umask, and from a mirror", async () => {
  const base = baseLayout();
  const { digest } = await build(base);

  const installed = tempFolder();
  for (const name of ["dist", "package.json"]) cpSync(join(CHECKOUT, name), join(installed, name), { recursive: true });
  symlinkSync(join(CHECKOUT, "node_modules"), join(installed, "node_modules"));
  utimesSync(join(installed, "dist/runtime.mjs"), 1e9, 1e9);
  const again = (file: string) => {
    const args = [join(installed, "dist/cli/main.js"), "image", "--base", base, "-o", file, "--format", "json"];
    const options = { cwd: installed, env: { PATH: path, TZ: "Asia/Tokyo", HOME: installed } };
    return JSON.parse(execFileSync("sh", ["-c", 'umask 077; exec "$@"', "sh", process.execPath, ...args], options));
  };
  expect(again("runtime.tar").digest).toBe(digest);
  const unpacked = tempFolder();
  execFileSync("tar", ["-xf", join(installed, "runtime.tar"), "-C", unpacked]);
  expect(crane("push", unpacked, `${host}/unpacked`).toString()).toContain(digest);

  crane("push", base, `${host}/mirror/node`);
  const mirrors = { [`oci://${host}/upstream/`]: `oci://${host}/mirror/` };
  expect((await build(`${host}/upstream/node`, { mirrors })).digest).toBe(digest);

  writeFileSync(join(installed, "dist/runtime.mjs"), "// another release");
  expect(again("runtime.tar").digest).not.toBe(digest);
});

describe("the base", () => {
  it("gives its environment and its Node, and not its user or its entry script", async () => {
    const config = { Entrypoint: ["docker-entrypoint.sh"], Cmd: ["node"], Env: ["NODE_VERSION=22.1.0"], User: "root" };
    const { output, warnings } = await build(baseLayout({ config, docker: true }));
    const image = imageIn(output);
    expect(image.config.config).toMatchObject({
      Entrypoint: ["node", "/app/runtime.mjs"],
      Env: ["NODE_VERSION=22.1.0", "NODE_ENV=production"],
      User: "65532:65532",
    });
    expect(JSON.stringify(image.manifest)).not.toContain("vnd.docker");
    expect(warnings).toEqual([]);
  });

  it("is warned of when it shows no Node, and refused when its Node is too old", async () => {
    expect((await build(baseLayout({ config: {} }))).warnings).toEqual([expect.stringContaining("on its PATH")]);
    await expect(build(baseLayout({ config: { Env: ["NODE_VERSION=18.2.0"] } }))).rejects.toThrow("has Node 18.2.0");
  });

  it("can be narrowed to some of its platforms", async () => {
    const base = baseLayout({ platforms: ["linux/amd64", "linux/arm/v7", "linux/arm64/v8"] });
    expect((await build(base, { platforms: ["linux/arm"] })).platforms).toEqual(["linux/arm/v7"]);
    await expect(build(base, { platforms: ["linux/s390x"] })).rejects.toThrow("it has linux/amd64, linux/arm/v7");
  });

  it("is refused when it is missing, damaged or no image", async () => {
    await expect(build("./absent")).rejects.toThrow("neither an image nor the folder");
    await expect(build(tempFolder())).rejects.toThrow("neither an image nor the folder");
    await expect(build(`${host}/absent`)).rejects.toThrow(/^could not pull .*NAME_UNKNOWN/);
    await expect(build(baseLayout({ platforms: ["windows/amd64"] }))).rejects.toThrow("no image for Linux");

    const base = baseLayout();
    const { config, layers } = imageIn(base).manifest;
    rmSync(join(base, "blobs", layers[0].digest.replace(":", "/")));
    await expect(build(base)).rejects.toThrow(`the layer ${layers[0].digest} is missing`);
    writeFileSync(join(base, "blobs", config.digest.replace(":", "/")), "{}");
    await expect(build(base)).rejects.toThrow("has another digest");
  });
});

it("replaces its own output, and no other folder", async () => {
  const base = baseLayout();
  const { output, digest } = await build(base);
  expect((await build(base, { output })).digest).toBe(digest);
  expect(readdirSync(dirname(output))).toEqual(["out"]);
  mkdirSync(join(output, "notes"));
  for (const taken of [output, base, tempFolder({ "notes.txt": "mine" })])
    await expect(build(base, { output: taken })).rejects.toThrow("is not an image that kubegraft wrote");
});

it("pins nothing when the push fails", async () => {
  const locked = createServer((_, response) => response.writeHead(403).end()).listen(0, "127.0.0.1");
  onTestFinished(() => void locked.close());
  await once(locked, "listening");
  const project = new TestProject({ runtime: { baseImage: baseLayout() } });
  project.env.PATH = path;
  expect(await project.refuses(1, "image", "--push", `127.0.0.1:${locked.address().port}/runtime`)).toMatch(
    /could not push.*403.*docker login/s,
  );
  expect(await project.refuses(2, "image", "--push", `http://${host}/runtime`)).toContain("REGISTRY/NAME[:TAG]");
});

it("speaks plain HTTP only on loopback, or when asked", () => {
  const flags = (registry: string, asked = false) => transportFlags(parseImageReference(`${registry}/app`), asked);
  expect(["localhost:5000", "127.0.0.2:5000", "[::1]:5000"].flatMap((each) => flags(each))).toHaveLength(3);
  expect(flags("registry.example.com")).toEqual([]);
  expect(flags("registry.example.com", true)).toEqual(["--insecure"]);
  expect(() => flags("192.168.0.9:5000")).toThrow("falls back to plain HTTP");
  expect(flags("registry.local", true)).toEqual([]);
});
