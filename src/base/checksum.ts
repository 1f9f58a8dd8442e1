// For what stays in the cache. On a CPU without SHA instructions, SHA-256 would be a third of a cached render, and GMAC
// is ten times as fast. What goes into a project, such as the lock's digests, is SHA-256.

import { createCipheriv } from "node:crypto";
import { sortedFiles, type Tree } from "./tree.ts";

export const SECRET_BYTES = 16;
const NO_SECRET = Buffer.alloc(SECRET_BYTES);
const NONCE = Buffer.alloc(12);

/**
 * The 128-bit GMAC of the parts, end to end. Without a secret it tells accidents, such as damage. With one, nobody who
 * has seen neither the secret nor a result can make two inputs that agree.
 */
export function checksum(parts: readonly Buffer[], secret: Buffer = NO_SECRET): string {
  const gcm = createCipheriv("aes-128-gcm", secret, NONCE);
  // Some builds of OpenSSL take an empty part for the end.
  for (const part of parts) if (part.length > 0) gcm.setAAD(part);
  gcm.final();
  return gcm.getAuthTag().toString("hex");
}

export function treeChecksum(tree: Tree, secret?: Buffer): string {
  const files = sortedFiles(tree);
  const index = JSON.stringify(files.map(([path, { data, executable }]) => [path, data.length, executable]));
  return checksum([Buffer.from(index), ...files.map(([, { data }]) => data)], secret);
}
