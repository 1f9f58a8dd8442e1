// The `# kept:` comments in a rendered file, one for each generated field. A record of version 1 has no `v2`.

import type { FieldPath } from "../../objects/object.ts";
import { unicodeEscape } from "../../objects/write-yaml.ts";
import type { GeneratedField } from "./fields.ts";

const STEP = String.raw`(?:\d+|"(?:[^"\\]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")`;
const RECORD = new RegExp(String.raw`^# kept: (v2 )?(\w+) (\w+) (\[(?:${STEP}(?:,${STEP})*)?\])\s*$`, "gm");

export function formatRecord({ path, id, inputs }: GeneratedField): string {
  return `# kept: v2 ${id} ${inputs} ${JSON.stringify(path).replace(/[^ -~]/g, unicodeEscape)}\n`;
}

export function holdsRecords(data: Buffer | undefined): boolean {
  return data?.includes("\n# kept: ") ?? false;
}

export function withoutRecords(data: Buffer): Buffer | string {
  return holdsRecords(data) ? data.toString().replace(/^# kept: .*\n/gm, "") : data;
}

export function parseRecords(data: Buffer): GeneratedField[] {
  if (!data.includes("# kept: ")) return [];
  return [...data.toString().matchAll(RECORD)].map(([, version, id = "", inputs = "", path = ""]) => ({
    id,
    inputs,
    path: JSON.parse(path) as FieldPath,
    ...(version === undefined && { isVersion1: true }),
  }));
}
