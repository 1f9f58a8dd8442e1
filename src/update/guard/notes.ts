// Charts announce renames in NOTES.txt, which `helm template` does not print. So a preview gets a template that wraps
// the notes in an object, and the lines that are new in an upgrade are shown.

import type { Notice } from "../../base/notice.ts";
import { indent } from "../../base/text.ts";
import { type Tree, textFile } from "../../base/tree.ts";
import { isSecret, type KubeObject } from "../../objects/object.ts";
import { unicodeEscape } from "../../objects/write-yaml.ts";
import { withoutVersions } from "../../patch/effect/flatten.ts";
import type { Preview, Previewer } from "./preview.ts";
import { SetValues, stringsIn } from "./set-values.ts";

const NOTES = "templates/NOTES.txt";
const API_VERSION = "notes.kubegraft.dev/v1";
const MOST_LINES = 30;

const WRAPPER = `apiVersion: ${API_VERSION}
kind: Notes
metadata: { name: notes }
text: {{ include (print $.Template.BasePath "/_kubegraft-notes.txt") . | toJson }}
`;

export function withNotesAsObjects(tree: Tree): Tree {
  const added = [...tree].flatMap(([path, file]) => {
    const chart = path.slice(0, -NOTES.length);
    if (!path.endsWith(NOTES) || !tree.has(`${chart}Chart.yaml`)) return [];
    // The copy is a template like any other, so its random functions are fixed in a steady render.
    return [
      [`${chart}templates/_kubegraft-notes.txt`, file],
      [`${chart}templates/kubegraft-notes.yaml`, textFile(WRAPPER)],
    ] as const;
  });
  return added.length > 0 ? new Map([...tree, ...added]) : tree;
}

export function isNotes({ apiVersion }: KubeObject): boolean {
  return apiVersion === API_VERSION;
}

export async function notesNotices(previewer: Previewer, oldTree: Tree, newTree: Tree): Promise<Notice[]> {
  const templates = [...(await previewer.prepared(newTree))]
    .filter(([path]) => path.endsWith(NOTES))
    .map(([, { data }]) => data.toString());
  if (templates.length === 0) return [];
  const [before, after] = await Promise.all([previewer.of(oldTree), previewer.of(newTree)]);
  if (after instanceof Error) return [];

  const secrets = secretsOf(previewer, [before, after], templates);
  const linesOf = ({ notes }: Preview): string[] => {
    const text = notes.map((object) => String(object.text)).join("\n");
    const hidden = secrets.reduce((shown, secret) => shown.replaceAll(secret, "***"), text);
    return hidden.split("\n").flatMap((line) => line.trim() || []);
  };
  const known = new Set(before instanceof Error ? [] : linesOf(before).map(withoutVersions));
  const lines = linesOf(after).filter((line) => !known.has(withoutVersions(line)));
  if (lines.length === 0) return [];
  const rest = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more lines`] : [];
  const message = `these lines are new in the chart's NOTES.txt:\n${indent([...lines.slice(0, MOST_LINES), ...rest].join("\n"))}`;
  return [{ level: "notice", package: previewer.release.name, message }];
}

/** Any string or long number that the user has set may be a secret, and so is a Secret's data. The longest come first. */
function secretsOf(
  { project, release }: Previewer,
  renders: readonly (Preview | Error)[],
  templates: readonly string[],
): string[] {
  const objects = renders.flatMap((render) => (render instanceof Error ? [] : render.objects.filter(isSecret)));
  const set = new SetValues(project, release).leaves.flatMap(({ value }) =>
    /^\d{4,}$/.test(String(value)) ? String(value) : stringsIn(value),
  );
  const texts = [
    // A word that the notes spell out themselves is public, whatever is set to it.
    ...set.filter((text) => !templates.some((each) => each.includes(text))),
    ...objects.flatMap(({ stringData }) => stringsIn(stringData)),
    ...objects.flatMap(({ data }) => stringsIn(data)).map((encoded) => Buffer.from(encoded, "base64").toString()),
  ];
  return texts
    .flatMap(spellingsOf)
    .filter((text) => text.length >= 3)
    .sort((a, b) => b.length - a.length);
}

/** The forms in which a template may print a text: as it is, line by line, or through `b64enc`, `quote` or `urlquery`. */
function spellingsOf(text: string): string[] {
  const bytes = Buffer.from(text);
  const escaped = (byte: number): string => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  const query = [...bytes].map((byte) =>
    /[\w.~-]/.test(String.fromCharCode(byte)) ? String.fromCharCode(byte) : escaped(byte),
  );
  const quoted = JSON.stringify(text).slice(1, -1);
  const lines = text.split("\n").map((line) => line.trim());
  return [
    text,
    ...lines,
    bytes.toString("base64"),
    quoted,
    quoted.replace(/[<>&]/g, unicodeEscape),
    query.join("").replaceAll("%20", "+"),
  ];
}
