import { cpSync, readdirSync, symlinkSync, utimesSync } from "node:fs";
import { join, resolve } from "node:path";

export const CHECKOUT = resolve(import.meta.dirname, "../..");
/** Third-party test data, beside the checkout. */
export const SHARED = resolve(CHECKOUT, "../shared");

const LEFT_OUT = [".git", ".kubegraft", "node_modules"];

/** Copies the built checkout, for a test that changes or rebuilds it. */
export function copyCheckout(folder: string) {
  for (const name of readdirSync(CHECKOUT).filter((name) => !LEFT_OUT.includes(name)))
    cpSync(join(CHECKOUT, name), join(folder, name), { recursive: true, preserveTimestamps: true });
  symlinkSync(join(CHECKOUT, "node_modules"), join(folder, "node_modules"));
  // Or make might reinstall the modules, which all tests share.
  for (const name of ["package.json", "package-lock.json"]) utimesSync(join(folder, name), 0, 0);
  return folder;
}
