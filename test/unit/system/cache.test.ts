import { existsSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, it, vi } from "vitest";
import { cacheGet, cachePut } from "../../../src/system/cache.ts";
import { tempFolder } from "../../support/folders.ts";

afterEach(() => vi.unstubAllEnvs());

it("keeps to 1 GiB, however long a process goes on writing", () => {
  const folder = tempFolder();
  vi.stubEnv("KUBEGRAFT_CACHE", folder);
  cachePut("recent", "kept");
  // Sparse, so they take no space.
  const [older, old] = [1, 2].map((age) => {
    const path = join(folder, "entries", String(age));
    writeFileSync(path, "");
    truncateSync(path, 500 * 2 ** 20);
    utimesSync(path, age, age);
    return path;
  });
  for (let count = 0; count < 5; count++) cachePut(String(count), Buffer.alloc(2 ** 24));
  expect([existsSync(older), existsSync(old), cacheGet("recent")]).toEqual([false, true, "kept"]);
});
