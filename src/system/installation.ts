import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { treeChecksum } from "../base/checksum.ts";
import { readTree } from "./files.ts";

/** The folder of kubegraft's own `package.json`. */
export const INSTALL_FOLDER = resolve(import.meta.dirname, "../..");
export const BUNDLE_FOLDER = resolve(INSTALL_FOLDER, "dist/bundle");

export function ownVersion(): string {
  return (JSON.parse(readFileSync(resolve(INSTALL_FOLDER, "package.json"), "utf8")) as { version: string }).version;
}

let digest: string | undefined;

/** Tells this kubegraft from any other, even from another build of the same version. */
export function ownDigest(): string {
  // The bundles hold the libraries too. Tests and scripts run the source.
  const code = import.meta.filename.endsWith(".ts") ? dirname(import.meta.dirname) : BUNDLE_FOLDER;
  digest ??= `${ownVersion()} ${treeChecksum(readTree(code))}`;
  return digest;
}
