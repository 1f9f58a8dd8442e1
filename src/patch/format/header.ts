import { messageOf } from "../../base/errors.ts";
import { safePath } from "../../base/tree.ts";
import type { FileDiff } from "./model.ts";
import { commonName, readGitNames, readLabel, unquote } from "./names.ts";
import type { PatchReader } from "./reader.ts";
import { REMAKE } from "./unified.ts";

export interface SectionHeader extends Omit<FileDiff, "hunks" | "binary"> {
  readonly style: "unified" | "context";
  /** The file's two names as written, or one name if the other is `/dev/null`. */
  readonly names: readonly string[];
  /** Which sides are dated 1970. Such a side is a missing file if it has no lines. */
  readonly epoch: { readonly old: boolean; readonly new: boolean };
}

const GIT_FIELD =
  /^((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.+)$/;

/** Reads the lines that name a section's file: git's extended header, the two labels, or both. */
export function readHeader(reader: PatchReader): SectionHeader {
  const headerAt = reader.at;
  const gitLine = reader.accept(/^diff --git (.*)/)?.[1];
  const git = gitLine === undefined ? new Map<string, string>() : readGitFields(reader);

  const style = reader.peek()?.startsWith("*** ") ? "context" : "unified";
  const hasLabels = reader.seesHeader() && !reader.peek()?.startsWith("diff ");
  const labels = hasLabels ? [reader.take(), reader.take()].map((line) => readLabel(line.slice(4))) : [];
  const gitNames = gitLine === undefined ? [] : readGitNames(gitLine);
  const [oldName, newName] = [labels[0]?.name ?? gitNames[0], labels[1]?.name ?? gitNames[1]];
  const [from, to] = ["from", "to"].map((end) => git.get(`rename ${end}`) ?? git.get(`copy ${end}`));

  const checked = (name: string): string => checkedPath(reader, name, headerAt);
  const names = [oldName, newName].filter((name) => name !== undefined);
  for (const name of [...names, ...gitNames]) checked(name);
  const onlyFile = (): string => {
    const name =
      oldName !== undefined && newName !== undefined
        ? commonName(oldName, newName)
        : (oldName ?? newName)?.replace(/^[ab]\//, "");
    if (name !== undefined) return checked(name);
    const hint = "Give both sides the same path, or make a rename with `git diff -M`.";
    throw reader.error("this header does not name one file", hint, headerAt);
  };
  const isNew = git.has("new file mode") || (hasLabels && labels[0]?.name === undefined);
  const isDeleted = git.has("deleted file mode") || (hasLabels && labels[1]?.name === undefined);
  if ((isNew && isDeleted) || (from === undefined) !== (to === undefined)) {
    throw reader.error("this header is incomplete or contradicts itself", REMAKE, headerAt);
  }

  const mode = git.get("new mode") ?? git.get("new file mode");
  const [, sourceId, targetId] = /^([0-9a-f]+)\.\.([0-9a-f]+)/.exec(git.get("index") ?? "") ?? [];
  return {
    source: isNew ? undefined : from === undefined ? onlyFile() : checked(unquote(from)),
    target: isDeleted ? undefined : to === undefined ? onlyFile() : checked(unquote(to)),
    copy: git.has("copy from"),
    executable: mode === undefined ? undefined : (Number.parseInt(mode, 8) & 0o100) !== 0,
    sourceId,
    targetId,
    style,
    names,
    epoch: { old: labels[0]?.epoch ?? false, new: labels[1]?.epoch ?? false },
  };
}

function readGitFields(reader: PatchReader): Map<string, string> {
  const fields = new Map<string, string>();
  for (let match = reader.accept(GIT_FIELD); match; match = reader.accept(GIT_FIELD)) {
    const [, name = "", value = ""] = match;
    const mode = name.endsWith("mode") ? value : name === "index" ? value.split(" ")[1] : undefined;
    if (mode && !/^100[0-7]{3} *$/.test(mode)) {
      const message = `mode ${mode} is not a plain file's: a patch may not touch links or submodules`;
      throw reader.error(message, "Patch the file itself, or add a copy of it.", reader.at - 1, "unsafe-path");
    }
    fields.set(name, value);
  }
  return fields;
}

function checkedPath(reader: PatchReader, name: string, at: number): string {
  const hint = "Write paths from the top of the package, such as a/templates/deployment.yaml.";
  let path: string;
  try {
    path = safePath(name, "the patch");
  } catch (error) {
    throw reader.error(messageOf(error), hint, at, "unsafe-path");
  }
  if (path === "") throw reader.error("this header names no file", hint, at);
  return path;
}
