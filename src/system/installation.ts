import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { treeDigest } from "../base/tree.ts";
import { readTree } from "./files.ts";

/** The folder of kubegraft's own `package.json`. */
export const INSTALL_FOLDER = resolve(import.meta.dirname, "../..");
export const BUNDLE_FOLDER = resolve(INSTALL_FOLDER, "dist/bundle");

export function ownVersion(): string {
  return (JSON.parse(readFileSync(resolve(INSTALL_FOLDER, "package.json"), "utf8")) as { version: string }).version;
}

let digest: string | undefined;

/** Identifies this kubegraft, and differs even for another build of the same version. */
export function ownDigest(): string {
  // The bundles hold the libraries too. Tests and scripts run the source.
  const code = import.meta.filename.endsWith(".ts") ? dirname(import.meta.dirname) : BUNDLE_FOLDER;
  digest ??= `${ownVersion()} ${treeDigest(readTree(code))}`;
  return digest;
}
