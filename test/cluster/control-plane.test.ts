import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect } from "node:net";
import { afterEach, describe, expect, test, vi } from "vitest";
import { startControlPlane } from "../../src/system/control-plane/control-plane.ts";
import { tempFolder } from "../support/folders.ts";

const quiet = () => {};
const leftIn = (folder: string) => readdirSync(folder).filter((name) => name.startsWith("kubegraft-"));

function isListening(url: string): Promise<boolean> {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

describe("the throwaway control plane", () => {
  afterEach(() => vi.unstubAllEnvs());

  test("stores and validates objects, then leaves nothing behind", async () => {
    const folder = tempFolder();
    vi.stubEnv("TMPDIR", folder);
    vi.stubEnv("ETCD_DATA_DIR", "would clash with our flag");
    const plane = await startControlPlane(quiet);
    try {
      const path = "/api/v1/namespaces/default/configmaps";
      const body = { metadata: { name: "a" }, data: { greeting: "grüß" } };
      expect(await plane.request("POST", path, { body })).toMatchObject({ status: 201, body });
      const typo = { body: "metadata: {name: b}\ndta: {}", contentType: "application/yaml" };
      expect(await plane.request("POST", `${path}?fieldValidation=Strict`, typo)).toMatchObject({
        status: 400,
        body: { message: expect.stringContaining('unknown field "dta"') },
      });
      expect(leftIn(folder)).toHaveLength(1);
    } finally {
      await plane.stop();
    }
    expect(leftIn(folder)).toEqual([]);
    expect(await isListening(plane.url)).toBe(false);
    await expect(plane.request("GET", "/readyz")).rejects.toMatchObject({ code: "control-plane" });
  });

  test("reports why a server would not start, and cleans up", async () => {
    const folder = tempFolder();
    vi.stubEnv("TMPDIR", folder);
    const listeners = process.listenerCount("SIGINT");
    await expect(startControlPlane(quiet, { apiServerFlags: ["--no-such-flag"] })).rejects.toThrow(
      /kube-apiserver ended while starting\n.*unknown flag: --no-such-flag/s,
    );
    expect(leftIn(folder)).toEqual([]);
    expect(process.listenerCount("SIGINT")).toBe(listeners);
  });

  test("goes away on Ctrl-C, which still ends the program", async () => {
    const folder = tempFolder();
    const module = new URL("../../src/system/control-plane/control-plane.ts", import.meta.url).href;
    const script = "const m = await import(process.argv[1]); console.log((await m.startControlPlane(() => {})).url)";
    const child = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script, module], {
      env: { ...process.env, TMPDIR: folder },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const url = String((await once(child.stdout, "data"))[0]).trim();
    child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([null, "SIGINT"]);
    expect(leftIn(folder)).toEqual([]);
    await expect.poll(() => isListening(url), { timeout: 10_000 }).toBe(false);
  });
});
