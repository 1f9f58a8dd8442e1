import { type Document, isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from "yaml";
import type { z } from "zod";
import { decodeYaml } from "../objects/decode-yaml.ts";
import { type FieldPath, isFields } from "../objects/object.ts";
import { pasteHint } from "../objects/paste-hint.ts";
import { PositionedYaml } from "../objects/positions.ts";
import { YamlBudget } from "../objects/yaml-budget.ts";
import { explainIssue } from "./config-fields.ts";
import { KubegraftError, UsageError } from "./errors.ts";
import { assertWithin } from "./limits.ts";
import { didYouMean } from "./text.ts";

/** An unquoted scalar, whose meaning depends on where it stands. */
export class Unquoted {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }
}

/** The text of a settings file. */
export function decodeSettings(data: Buffer, name: string): string {
  return asBadUsage(() => {
    assertWithin("settingsBytes", data.length, "the file", name);
    return decodeYaml(data, (line) => `${name}:${line}`);
  });
}

export function asBadUsage<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof KubegraftError ? new UsageError(error.code, error.message, error) : error;
  }
}

/** A YAML file of ours that people edit, with the positions that its errors need. */
export class SettingsFile {
  readonly name: string;
  private readonly text: string;
  private parsed: PositionedYaml | undefined;

  constructor(name: string, text: string) {
    this.name = name;
    this.text = text;
  }

  /** Parsed on first use. Every scalar is read as text, so that `version: 1.10` is not the number 1.1. */
  get document(): Document {
    const { document, nextDocument } = this.positions;
    const [error] = document.errors;
    const offset = error?.pos[0] ?? nextDocument;
    if (offset === undefined) return document;
    const conflict = this.text.search(/^<{7} /m);
    if (conflict >= 0) throw this.invalid(conflict, "holds git conflict markers");
    throw this.invalid(
      offset,
      `not valid YAML: ${error?.message ?? "it holds more than one document"}`,
      pasteHint(this.text),
    );
  }

  private get positions(): PositionedYaml {
    this.parsed ??= asBadUsage(() => new PositionedYaml(this.text, (line) => `${this.name}:${line}`));
    return this.parsed;
  }

  private invalid(offset: number, message: string, hint?: string): UsageError {
    return new UsageError("invalid-yaml", message, { place: `${this.name}:${this.positions.lineAt(offset)}`, hint });
  }

  /**
   * The content, in which aliases share memory but are known to expand within the limits. The library's own conversion
   * searches the file for each alias.
   */
  read({ markUnquoted = false } = {}): unknown {
    const anchors = new Map<string, unknown>();
    const budget = new YamlBudget();
    let offset = 0;
    budget.startDocument(this.text, () => `${this.name}:${this.positions.lineAt(offset)}`);

    const convert = (node: ParsedNode | null, depth: number): unknown => {
      if (node === null) return null;
      offset = node.range[0];
      if (isAlias(node)) {
        if (!anchors.has(node.source))
          throw this.invalid(offset, `not valid YAML: no anchor &${node.source} ends above this alias`);
        budget.spendAll(anchors.get(node.source), depth);
        return anchors.get(node.source);
      }
      if (node.anchor) anchors.delete(node.anchor);
      const value = isMap(node)
        ? convertMap(node, depth + 1)
        : isSeq(node)
          ? node.items.map((item) => convert(item as ParsedNode, depth + 1))
          : markUnquoted && node.type === "PLAIN" && !node.tag
            ? new Unquoted(String(node.value))
            : node.value;
      // A later anchor of the same name, inside this node, wins.
      if (node.anchor && !anchors.has(node.anchor)) anchors.set(node.anchor, value);
      return value;
    };
    const convertMap = (map: YAMLMap.Parsed, depth: number): object => {
      const entries = new Map<string, unknown>();
      const written = new Set<string>();
      for (const { key, value } of map.items) {
        const start = key.range[0];
        if (isScalar(key) && key.type === "PLAIN" && key.source === "<<") {
          for (const source of [convert(value, depth)].flat()) {
            if (!isFields(source) || source instanceof Unquoted)
              throw this.invalid(start, "not valid YAML: << takes a map or a list of maps");
            for (const [name, each] of Object.entries(source)) if (!entries.has(name)) entries.set(name, each);
          }
          continue;
        }
        if (isMap(key) || isSeq(key))
          throw this.invalid(start, "not valid YAML: a key is not text; is it a {{ template }}?");
        const name = String(convert(key, depth));
        if (written.has(name)) throw this.invalid(start, `not valid YAML: the key "${name}" is written twice`);
        written.add(name);
        entries.set(name, convert(value, depth));
      }
      return Object.fromEntries(entries);
    };
    return asBadUsage(() => convert(this.document.contents as ParsedNode | null, 0));
  }

  /** `file:line` of a setting, or of the nearest parent that is written out. */
  placeOf(path: FieldPath): string {
    return `${this.name}:${this.positions.lineOf(path)}`;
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
