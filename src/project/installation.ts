import { readFileSync } from "node:fs";
import { resolve } from "node:path";

/** The folder of kubegraft's own `package.json`. */
export const INSTALL_FOLDER = resolve(import.meta.dirname, "../..");

export function ownVersion(): string {
  return (JSON.parse(readFileSync(resolve(INSTALL_FOLDER, "package.json"), "utf8")) as { version: string }).version;
}
