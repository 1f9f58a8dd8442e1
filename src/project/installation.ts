import { readFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { readTree } from "./files.ts";
import { treeDigest } from "./tree.ts";

/** The folder of kubegraft's own `package.json`. */
export const INSTALL_FOLDER = resolve(import.meta.dirname, "../..");

export function ownVersion(): string {
  return (JSON.parse(readFileSync(resolve(INSTALL_FOLDER, "package.json"), "utf8")) as { version: string }).version;
}

let digest: string | undefined;

/** Tells this kubegraft from any other, even from another build of the same version. */
export function ownDigest(): string {
  // Built, this file is one of the bundle's chunks, which hold the libraries too.
  const code = basename(import.meta.dirname) === "chunks" ? import.meta.dirname : dirname(import.meta.dirname);
  digest ??= `${ownVersion()} ${treeDigest(readTree(code))}`;
  return digest;
}
