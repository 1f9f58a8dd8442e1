import type { HostEdit } from "./format.ts";

export type EditOf<Type> = Extract<HostEdit, { type: Type }>;

/** Returns the edits that undo `edits`. They work even if only some of `edits` were made. */
export function reversed(edits: readonly HostEdit[]): HostEdit[] {
  const swapped = edits.flatMap((edit) =>
    edit.type === "update-grub" ? [] : [{ ...edit, before: edit.after, after: edit.before } as HostEdit],
  );
  return [...swapped.reverse(), ...edits.filter(({ type }) => type === "update-grub")];
}

/** The edit of a unit's own file, or of its template. */
export function editOfUnit(edits: readonly HostEdit[], unit: string): EditOf<"file"> | undefined {
  const endings = [unit, unit.replace(/@.*\./, "@.")].map((name) => `/systemd/system/${name}`);
  return edits.find(
    (edit): edit is EditOf<"file"> => edit.type === "file" && endings.some((ending) => edit.path.endsWith(ending)),
  );
}

/** Whether the edits take the unit's file away, or put back the link that masked it. */
export function removesUnit(edits: readonly HostEdit[], unit: string): boolean {
  const after = editOfUnit(edits, unit)?.after;
  return after === null || (after !== undefined && "link" in after);
}
