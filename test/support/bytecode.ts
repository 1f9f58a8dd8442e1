// Every test project has a cache of its own, so each of a thousand runs would compile the CLI anew.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { textFile } from "../../src/base/tree.ts";
import { removeFolder, writeTree } from "../../src/system/files.ts";
import { CHECKOUT } from "./checkout.ts";

const PROJECT = new Map([
  ["kubegraft.yaml", textFile("packages: { a: { source: { local: a } } }\n")],
  ["a/c.yaml", textFile("apiVersion: v1\nkind: ConfigMap\nmetadata: { name: c }\n")],
]);

/** Vitest's global set-up. */
export function setup() {
  const root = mkdtempSync(join(tmpdir(), "kubegraft-test-"));
  writeTree(root, PROJECT);
  // Only a run of over a second saves its bytecode.
  const linger = "--import=data:text/javascript,setTimeout(()=>{},1100)";
  const env = { ...process.env, KUBEGRAFT_CACHE: root };
  execFileSync(process.execPath, [linger, join(CHECKOUT, "dist/cli/main.js"), "update"], { cwd: root, env });
  const entries = readdirSync(join(root, "entries")).map((name) => join(root, "entries", name));
  [process.env.TEST_BYTECODE] = entries.sort((a, b) => statSync(b).size - statSync(a).size);
  return () => removeFolder(root);
}

/** Puts the CLI's bytecode, and nothing else, in an empty cache. */
export function withBytecode(cache: string) {
  const entry = process.env.TEST_BYTECODE;
  if (entry === undefined) return cache;
  mkdirSync(join(cache, "entries"), { mode: 0o700 });
  copyFileSync(entry, join(cache, "entries", basename(entry)));
  return cache;
}
