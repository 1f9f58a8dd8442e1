#!/usr/bin/env node
// The `kubegraft` bin. It runs the bundle of `main.ts` with the bytecode of an earlier run, which saves about
// 55 ms of every command. Node 22 can do this by itself, but Node 20 cannot.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Script } from "node:vm";
import { sha256 } from "../base/tree.ts";
import { cacheGet, cachePut } from "../system/cache.ts";
import { BUNDLE_FOLDER } from "../system/installation.ts";

/** A run this long has compiled most of what the next will need, and the cost of saving it goes unnoticed. */
const WORTH_SAVING_SECONDS = 1;

const filename = join(BUNDLE_FOLDER, "cli.cjs");
const source = readFileSync(filename);
const key = `bytecode ${process.version} ${process.arch} ${sha256(source)}`;
const script = new Script(`(function (require, __filename, __dirname) {${source}\n})`, {
  filename,
  cachedData: cacheGet<Buffer>(key),
});
// The flag is `undefined` when the cache had no bytecode.
if (script.cachedDataRejected !== false) {
  process.on("exit", () => {
    if (process.uptime() > WORTH_SAVING_SECONDS) cachePut(key, script.createCachedData());
  });
}
script.runInThisContext()(createRequire(filename), filename, BUNDLE_FOLDER);
