/** The parsed form of `condition=TYPE` or `status.FIELD=VALUE` in the `sync.health` setting. */
export type StatusTest = { readonly condition: string } | { readonly path: readonly string[]; readonly value: string };

/** Parses a test. The schema of `kubegraft.yaml` has already checked its form, and allows no quote or backslash. */
export function parseStatusTest(text: string): StatusTest {
  const [subject = "", value = ""] = text.split("=");
  return subject === "condition" ? { condition: value } : { path: subject.split("."), value };
}

/** Returns every prefix of a path: for `status.a.b`, they are `status`, `status.a` and `status.a.b`. */
export function pathsTo(path: readonly string[]): string[][] {
  return path.map((_, index) => path.slice(0, index + 1));
}
