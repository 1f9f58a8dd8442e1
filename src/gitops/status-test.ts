/** A health rule's `condition=TYPE` or `status.FIELD=VALUE`, taken apart. */
export type StatusTest = { readonly condition: string } | { readonly path: readonly string[]; readonly value: string };

/** The schema of `kubegraft.yaml` has checked the form, and lets no quote or backslash through. */
export function parseStatusTest(text: string): StatusTest {
  const [subject = "", value = ""] = text.split("=");
  return subject === "condition" ? { condition: value } : { path: subject.split("."), value };
}

/** `status`, `status.a` and `status.a.b` for the last of them. */
export function pathsTo(path: readonly string[]): string[][] {
  return path.map((_, index) => path.slice(0, index + 1));
}
