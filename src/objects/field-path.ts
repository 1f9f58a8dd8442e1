/** The fields that single out one item of a list, such as `{ name: "manager" }`. */
export type ItemKey = Readonly<Record<string, string>>;

/** A map key, a list index, or a list item by its key. */
export type PathStep = string | number | ItemKey;

/** A path that, unlike a `FieldPath`, still names the same field after list items have moved. */
export type KeyedPath = readonly PathStep[];

/** Writes a path like `spec.containers[name=manager].args[0]` or `metadata.labels["app.kubernetes.io/name"]`. */
export function formatPath(path: KeyedPath): string {
  return path.map(formatStep).join("").replace(/^\./, "");
}

export function formatStep(step: PathStep): string {
  if (typeof step === "number") return `[${step}]`;
  if (typeof step === "string") return /^[\w$-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`;
  const pairs = Object.entries(step).map(
    ([field, value]) => `${field}=${/^[\w./:-]+$/.test(value) ? value : JSON.stringify(value)}`,
  );
  return `[${pairs.join(",")}]`;
}
