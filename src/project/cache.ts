import { mkdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { deserialize, serialize } from "node:v8";
import { systemCode } from "./errors.ts";
import { listFolder, writeAtomically } from "./files.ts";
import { sha256 } from "./tree.ts";

/** Holds installed programs and finished work. Deleting it costs time and changes no result. */
export function cacheFolder(): string {
  const { KUBEGRAFT_CACHE, XDG_CACHE_HOME } = process.env;
  return KUBEGRAFT_CACHE ? resolve(KUBEGRAFT_CACHE) : join(XDG_CACHE_HOME || join(homedir(), ".cache"), "kubegraft");
}

const MAX_BYTES = 2 ** 30;
const DIGEST_LENGTH = sha256("").length;

function entryPath(key: string): string {
  // The serialised form belongs to one version of V8.
  return join(cacheFolder(), "entries", sha256(`${process.versions.v8}\0${key}`).slice("sha256:".length));
}

/** What was stored under a key that names all of its inputs. A damaged or unreadable entry is a miss. */
export function cacheGet<T>(key: string): T | undefined {
  return attempt(() => {
    const path = entryPath(key);
    const entry = readFileSync(path);
    const body = entry.subarray(DIGEST_LENGTH);
    if (entry.toString("latin1", 0, DIGEST_LENGTH) !== sha256(body)) return undefined;
    attempt(() => utimesSync(path, new Date(), new Date()));
    return deserialize(body) as T;
  });
}

let trimmed = false;

export function cachePut(key: string, value: unknown): void {
  attempt(() => {
    const path = entryPath(key);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    if (!trimmed) trimCache(MAX_BYTES);
    trimmed = true;
    const body = serialize(value);
    writeAtomically(path, Buffer.concat([Buffer.from(sha256(body)), body]));
  });
}

/** Removes the entries that were used longest ago. */
export function trimCache(maxBytes: number): void {
  const folder = join(cacheFolder(), "entries");
  const entries = listFolder(folder).map(({ name }) => ({ name, stats: statSync(join(folder, name)) }));
  let total = 0;
  for (const { name, stats } of entries.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)) {
    total += stats.size;
    if (total > maxBytes) rmSync(join(folder, name), { force: true });
  }
}

/** A cache that cannot be read or written only makes us slower. */
function attempt<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
}
