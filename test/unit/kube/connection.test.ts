import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { Connection } from "../../../src/kube/connection.ts";
import { tempFolder } from "../../support/folders.ts";

afterEach(() => vi.unstubAllEnvs());

function saved(text) {
  const path = join(tempFolder(), "config");
  writeFileSync(path, text);
  return path;
}

function kubeconfig(ports, current?) {
  const names = Object.keys(ports);
  return saved(
    JSON.stringify({
      "current-context": current,
      clusters: names.map((name) => ({ name, cluster: { server: `https://127.0.0.1:${ports[name]}/` } })),
      users: names.map((name) => ({ name, user: { token: "t" } })),
      contexts: names.map((name) => ({ name, context: { cluster: name, user: name } })),
    }),
  );
}

test("merges the files of KUBECONFIG as kubectl does: the first to have a name wins", () => {
  const files = [kubeconfig({ a: 1 }), "absent", kubeconfig({ a: 2, b: 3 }, "a")];
  vi.stubEnv("KUBECONFIG", files.join(delimiter));
  expect(new Connection().server).toBe("https://127.0.0.1:1");
  expect(new Connection({ context: "b" }).server).toBe("https://127.0.0.1:3");
});

test("never falls back to another cluster than the one named", () => {
  const file = kubeconfig({ staging: 1 }, "staging");
  vi.stubEnv("KUBECONFIG", file);
  expect(() => new Connection({ kubeconfig: `${file}.absent` })).toThrow("there is no kubeconfig");
  expect(() => new Connection({ context: "stagin" })).toThrow(
    expect.objectContaining({ hint: 'Did you mean "staging"?' }),
  );
});

test("does not quote a broken kubeconfig, which holds credentials", () => {
  const file = saved("users:\n- user:\n    token: hunter2\n   bad: [\n");
  expect(() => new Connection({ kubeconfig: file })).toThrow(/^is no kubeconfig: (?!.*hunter2)/s);
});
