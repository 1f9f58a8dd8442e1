import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import type { FieldPath } from "../objects/object.ts";
import { explainIssue } from "./config-fields.ts";
import { UsageError } from "./errors.ts";
import { didYouMean } from "./text.ts";

/** A YAML file of ours that people edit, with the positions that its errors need. */
export class SettingsFile {
  readonly name: string;
  private readonly text: string;
  private readonly lines = new LineCounter();
  private parsed: Document | undefined;

  constructor(name: string, text: string) {
    this.name = name;
    this.text = text;
  }

  /** Parsed on first use. Every scalar is read as text, so that `version: 1.10` is not the number 1.1. */
  get document(): Document {
    const { name, text, lines } = this;
    this.parsed ??= parseDocument(text, { schema: "failsafe", merge: true, lineCounter: lines, prettyErrors: false });
    const [error] = this.parsed.errors;
    if (error === undefined) return this.parsed;
    const conflicted = /^<{7} /m.test(text);
    const reason = error.code === "MULTIPLE_DOCS" ? "it holds more than one document" : error.message;
    throw new UsageError("invalid-yaml", conflicted ? "holds git conflict markers" : `not valid YAML: ${reason}`, {
      place: `${name}:${lines.linePos(conflicted ? text.search(/^<{7} /m) : error.pos[0]).line}`,
    });
  }

  /** `file:line` of a setting, or of the nearest parent that is written out. */
  placeOf(path: FieldPath): string {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const step of path) {
      // A lone value stands for a list of one.
      if (step === 0 && !isSeq(node)) continue;
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const start = pair?.key ?? node;
      if (!isNode(start)) break;
      offset = start.range?.[0] ?? offset;
    }
    return `${this.name}:${Math.max(1, this.lines.linePos(offset).line)}`;
  }

  errorAt(path: FieldPath, message: string, hint?: string): UsageError {
    return new UsageError("invalid-config", message, { place: this.placeOf(path), hint });
  }

  validate<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
    const result = schema.safeParse(value, { error: explainIssue });
    if (result.success) return result.data;
    // A mistyped key also shows as a missing one, and is the better explanation.
    const { issues } = result.error;
    throw this.explain(issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as z.core.$ZodIssue));
  }

  private explain(issue: z.core.$ZodIssue): UsageError {
    const path = issue.path as FieldPath;
    const subject = path.filter((step) => typeof step === "string").join(".") || "the file";
    if (issue.code === "unrecognized_keys") {
      const key = issue.keys[0] ?? "";
      return this.errorAt(
        [...path, key],
        `unknown key "${key}" in ${subject}`,
        didYouMean(key, issue.message.split(" ")),
      );
    }
    if (issue.code === "invalid_key")
      return this.errorAt(path, `the name "${path.at(-1)}" ${issue.issues[0]?.message}`);
    return this.errorAt(path, `${subject} ${issue.message}`);
  }
}
