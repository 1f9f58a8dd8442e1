// Runs the shell blocks of the README and the getting-started page, as written.

import { execFile } from "node:child_process";
import { appendFileSync, chmodSync, mkdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { readTree } from "../../src/system/files.ts";
import { copyCheckout } from "../support/checkout.ts";
import { tempFolder } from "../support/folders.ts";
import { CHECKOUT } from "../support/project.ts";
import { tool } from "../support/readers.ts";
import { startRegistry } from "../support/registry.ts";

const blocksOf = (page: string) =>
  [...readFileSync(join(CHECKOUT, page), "utf8").matchAll(/^```sh\n(.*?)^```/gms)].map(([, block]) => block);

async function shell(block: string, cwd: string, settings = {}) {
  const env = {
    ...process.env,
    PATH: [dirname(await tool("helm")), process.env.PATH].join(delimiter),
    // What an outer `make test ARGS=...` hands down.
    ...{ MAKEFLAGS: "", ARGS: "" },
    ...{ GIT_AUTHOR_NAME: "test", GIT_AUTHOR_EMAIL: "test@example.com" },
    ...{ GIT_COMMITTER_NAME: "test", GIT_COMMITTER_EMAIL: "test@example.com" },
    ...{ npm_config_prefer_offline: "true", npm_config_audit: "false", NO_COLOR: "1" },
    ...settings,
  };
  const { stdout } = await promisify(execFile)("sh", ["-ec", block], { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

it("the README's two commands leave our own platform as it is committed", async () => {
  const [block, ...others] = blocksOf("README.md");
  const [update, test] = block.split("\n");
  const copy = copyCheckout(tempFolder());
  expect(others).toEqual([]);
  expect(await shell(update, copy)).toMatch(/widget-operator .* unchanged/);
  for (const folder of ["vendor", "patches", "rendered"])
    expect(readTree(join(copy, folder))).toEqual(readTree(join(CHECKOUT, folder)));
  // One file, or it would run itself.
  expect(await shell(test, copy, { ARGS: "test/unit/render/file-names" })).toMatch(/Test Files +1 passed/);
});

const podinfo = (version: string, above = "") => ({
  "Chart.yaml": `apiVersion: v2\nname: podinfo\nversion: ${version}\n`,
  "templates/deployment.yaml": `${above}apiVersion: apps/v1
kind: Deployment
metadata:
  name: podinfo
spec:
  selector:
    matchLabels: { app: podinfo }
  template:
    metadata:
      labels: { app: podinfo }
    spec:
      containers:
        - name: podinfo
          image: registry.example.com/podinfo:{{ .Chart.Version }}
`,
});

it("the getting-started page goes from nothing to a patched, upgraded and checked package", async () => {
  const [start, vendor, patch, upgrade, check, ...others] = blocksOf("docs/getting-started.md");
  const home = tempFolder({
    editor: '#!/bin/sh\necho "          startupProbe: { tcpSocket: { port: 9898 } }" >> "$1"\n',
  });
  const [editor, checkout, platform] = ["editor", "kubegraft", "platform"].map((name) => join(home, name));
  expect(others).toEqual([]);
  chmodSync(editor, 0o755);
  mkdirSync(checkout);
  copyCheckout(checkout);
  const registry = await startRegistry();
  await registry.push(podinfo("6.1.0"));

  await shell(start, home);
  appendFileSync(
    join(platform, "kubegraft.yaml"),
    `mirrors: { "oci://ghcr.io/stefanprodan/": "oci://${registry.host}/" }\n`,
  );
  expect(await shell(vendor, platform)).toMatch(/^podinfo +6\.1\.0 +updated/m);
  await shell(patch, platform, { EDITOR: editor });

  await registry.push(podinfo("6.2.0", "# A new first line.\n"));
  const upgraded = await shell(upgrade, platform);
  expect(upgraded).toMatch(/^podinfo +6\.1\.0 -> 6\.2\.0 +updated.*\n +\w+ +startupProbe\.diff/m);
  expect(upgraded).toMatch(/Images +registry.example.com\/podinfo 6\.1\.0 → 6\.2\.0/);
  expect(
    readFileSync(join(platform, "rendered/default/packages/podinfo/main/deployment_podinfo.yaml"), "utf8"),
  ).toContain("startupProbe");
  await shell(check, platform);
});
