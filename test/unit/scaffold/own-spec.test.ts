import { join } from "node:path";
import { expect, it } from "vitest";
import { ownSpec } from "../../../src/scaffold/own-spec.ts";
import { ownVersion } from "../../../src/system/installation.ts";
import { tempFolder } from "../../support/folders.ts";

const byNpm = (resolved?: string) => ({
  "npx/package.json": "{}",
  "npx/node_modules/.package-lock.json": JSON.stringify({ packages: { "node_modules/kubegraft": { resolved } } }),
});
const COMMIT = "git+https://git.example.com/kubegraft.git#0123456789abcdef0123456789abcdef01234567";

it.each([
  ["a checkout", "src/kubegraft", {}, "file:../src/kubegraft"],
  ["a tarball", "npx/node_modules/kubegraft", byNpm("file:../my files/k.tgz"), "file:../my files/k.tgz"],
  ["git", "npx/node_modules/kubegraft", byNpm(COMMIT), COMMIT],
  ["a registry", "npx/node_modules/kubegraft", byNpm("https://npm.example.com/k.tgz"), ownVersion()],
  ["yarn", "app/node_modules/kubegraft", { "app/package.json": "{}" }, ownVersion()],
  ["pnpm", "app/node_modules/.pnpm/kubegraft@1/node_modules/kubegraft", {}, ownVersion()],
  ["a global install", "lib/node_modules/kubegraft", {}, "file:../lib/node_modules/kubegraft"],
])("pins a kubegraft from %s", (_, installed, files, spec) => {
  const top = tempFolder(files);
  expect(ownSpec(join(top, "platform"), join(top, installed))).toBe(spec);
});
