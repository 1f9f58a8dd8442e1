import { sha256 } from "../base/tree.ts";

/** The limit on the name of a Namespace, and on that of a Job, which becomes a label's value. */
const MAX_NAME_LENGTH = 63;

/** Appends `-suffix`, cutting the name to make room. `trim` also drops the dashes and dots before the suffix. */
export function withNameSuffix(name: string, suffix: string, { trim } = { trim: true }): string {
  const stem = name.slice(0, MAX_NAME_LENGTH - suffix.length - 1);
  return `${trim ? stem.replace(/[-.]+$/, "") : stem}-${suffix}`;
}

/** Shortens a name that is too long, and keeps it unique with a digest. */
export function shortName(name: string, options = { trim: true }): string {
  return name.length <= MAX_NAME_LENGTH ? name : withNameSuffix(name, sha256(name).slice(-8), options);
}
