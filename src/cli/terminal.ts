import { styleText } from "node:util";
import { describeError, type KubegraftError } from "../base/errors.ts";
import { describeNotice, type Notice, type Notify } from "../base/notice.ts";
import { listenToProgress } from "../base/progress.ts";
import { traceTo } from "../base/trace.ts";
import { ProgressLine } from "./progress.ts";

export type Format = "text" | "json" | "markdown";

/** A line of a result. Its style shows only where standard output takes colour. */
export type Line = string | { readonly text: string; readonly style: Parameters<typeof styleText>[0] };

/** All output of a command. Results go to standard output, and notices, errors and the trace to standard error. */
export class Terminal {
  private readonly notices = new Map<string, Notice>();
  private readonly status = new ProgressLine(process.stderr);

  constructor(
    readonly format: Format,
    readonly verbose: boolean,
  ) {
    if (verbose) traceTo((line) => this.say(line));
    listenToProgress(this.status);
    // Ctrl-C would otherwise leave the progress line on the screen.
    process.on("exit", () => this.status.erase());
  }

  /** Prints each notice once, however many clusters or passes raise it. */
  readonly notify: Notify = (notice) => {
    const text = describeNotice(notice);
    if (!this.notices.has(text)) this.say(text);
    this.notices.set(text, notice);
  };

  readonly progress = (line: string): void => this.say(line);

  /** Prints an error and sets the exit status. `subject` is the package that failed. */
  fail(error: KubegraftError, subject?: string): void {
    this.say(describeError(error, subject));
    process.exitCode = Math.max(Number(process.exitCode ?? 0), error.exitCode);
  }

  result(json: object, lines: readonly Line[]): void {
    this.status.erase();
    if (this.format === "json") console.log(JSON.stringify({ ...json, notices: [...this.notices.values()] }, null, 2));
    else if (lines.length > 0) console.log(lines.map(paint).join("\n"));
  }

  private say(text: string): void {
    this.status.erase();
    console.error(printable(text));
  }
}

function paint(line: Line): string {
  return typeof line === "string" ? printable(line) : styleText(line.style, printable(line.text));
}

/** Escapes control characters, so that text from upstream cannot control the terminal. */
function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** Formats rows as lines with aligned columns. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(width(column)))
      .join("  ")
      .trimEnd(),
  );
}
