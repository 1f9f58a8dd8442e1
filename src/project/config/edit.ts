import { join } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { openText } from "../../base/file-text.ts";
import { type TreeFile, textFile } from "../../base/tree.ts";
import { readTreeFile } from "../../system/files.ts";
import { CONFIG_FILE } from "../layout.ts";
import { decodeSettings } from "../settings-file.ts";

/** Returns `kubegraft.yaml` with its text edited, in the encoding and with the line ends that it had. */
export function editedConfig(root: string, edit: (text: string) => string): { file: TreeFile; text: string } {
  const source = openText(readTreeFile(join(root, CONFIG_FILE), "settingsBytes") ?? textFile(""));
  const edited = edit(source?.text ?? "");
  const file = source?.withText(edited);
  if (file && sameText(openText(file)?.text ?? "", edited))
    return { file, text: decodeSettings(file.data, CONFIG_FILE) };
  throw new UsageError("invalid-encoding", "has an encoding that cannot hold the new text", {
    place: CONFIG_FILE,
    hint: "Save the file as UTF-8.",
  });
}

function sameText(a: string, b: string): boolean {
  return a.replaceAll("\r", "") === b.replaceAll("\r", "");
}
