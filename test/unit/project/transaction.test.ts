import { existsSync, readdirSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { acquireMutex } from "../../../src/project/mutex.ts";
import { commitChanges, replaceTree } from "../../../src/project/transaction.ts";
import { cacheGet, cachePut, trimCache } from "../../../src/system/cache.ts";
import { readTree } from "../../../src/system/files.ts";
import { tempFolder, textsOf, treeOf } from "../../support/folders.ts";

const quiet = () => {};
afterEach(() => vi.unstubAllEnvs());

it("swaps files and folders, and reports only what differed", () => {
  const root = tempFolder({ "v/a": "file", "v/b/inner": "folder", "v/same": "x" });
  const next = { "a/inner": "folder", b: "file", same: "x" };
  const changed = commitChanges(root, replaceTree("v", readTree(join(root, "v")), treeOf(next)), quiet);
  expect(changed.sort()).toEqual(["v/a", "v/a/inner", "v/b", "v/b/inner"]);
  expect(textsOf(readTree(join(root, "v")))).toEqual(next);
});

it("keeps a file whose path changes only in case, where both spellings reach it", () => {
  const root = tempFolder({ "Docs/a": "text", "Docs/other": "x" });
  // A link stands in for a file system that ignores case.
  if (!existsSync(join(root, "docs"))) symlinkSync("Docs", join(root, "docs"));
  commitChanges(root, new Map([["Docs/a", undefined], ...treeOf({ "docs/a": "text" })]), quiet);
  expect(textsOf(readTree(join(root, "docs")))).toEqual({ a: "text", other: "x" });
});

it.each([{ "b/mine": "x" }, { c: "x" }])("changes nothing when %j is in the way", (mine) => {
  const root = tempFolder({ a: "old", ...mine });
  expect(() => commitChanges(root, new Map(treeOf({ a: "new", b: "x", "c/d": "x" })), quiet)).toThrow(/in the way/);
  expect(textsOf(readTree(root))).toEqual({ a: "old", ...mine });
});

it("takes over from a run that stopped beating, which then may not write", async () => {
  const root = tempFolder();
  const suspended = await acquireMutex(root, quiet);
  for (const name of readdirSync(join(root, ".kubegraft"))) utimesSync(join(root, ".kubegraft", name), 0, 0);
  const next = await acquireMutex(root, quiet);
  expect(() => suspended.assertHeld()).toThrow(/took over/);
  next.assertHeld();
  suspended.release();
  next.release();
  expect(readdirSync(root)).toEqual([]);
});

it("trims the cache to the entries that were used last", () => {
  const folder = tempFolder();
  vi.stubEnv("KUBEGRAFT_CACHE", folder);
  for (const key of ["used", "unused"]) cachePut(key, "x".repeat(1000));
  for (const name of readdirSync(join(folder, "entries"))) utimesSync(join(folder, "entries", name), 0, 0);
  cacheGet("used");
  trimCache(1500);
  expect([cacheGet<string>("used")?.length, cacheGet("unused")]).toEqual([1000, undefined]);
});
