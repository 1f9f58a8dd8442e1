import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Holds installed programs and finished work. Deleting it costs time and changes no result. */
export function cacheFolder(): string {
  const { KUBEGRAFT_CACHE, XDG_CACHE_HOME } = process.env;
  return KUBEGRAFT_CACHE ? resolve(KUBEGRAFT_CACHE) : join(XDG_CACHE_HOME || join(homedir(), ".cache"), "kubegraft");
}
