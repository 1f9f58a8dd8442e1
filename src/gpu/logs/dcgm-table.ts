import { type DcgmResult, type DcgmRun, type DcgmWarning, numbersIn, statusOf } from "./dcgm-run.ts";
import { logLines, withoutHost } from "./lines.ts";

export const MAX_TABLE_ROWS = 50_000;

const BORDER = /\+-{10,80}\+-{10,120}\+$/;
const CATEGORY = /[+|]-{3,9} +(\w[\w ]{0,30}?) +-{3}/;
const METADATA = /Version|Detected$/;
const MESSAGE = /^(Warning|Error|Info)(?::|$)/;
/** Matches a result: `Pass`, `Fail - GPUs: 0, 2` or `Skip - All` in DCGM 3, and `GPU0: Pass` in DCGM 4. */
const RESULT = /^(?:([A-Za-z_]+) ?(\d+): *)?(Pass|Fail|Warn|Skip|Not Run)(?: +- +(.*))?$/i;

export function readDcgmTable(text: string): DcgmRun {
  const reader = new TableReader();
  for (const line of logLines(text)) {
    if (reader.rows > MAX_TABLE_ROWS) return { tests: [], problem: "too-large" };
    reader.read(line);
  }
  return reader.finish();
}

class TableReader {
  rows = 0;
  private readonly run: DcgmRun = { tests: [] };
  private category = "";
  /** The message that a row with no name continues. */
  private message: DcgmWarning | undefined;
  private open = false;
  private cut = false;

  read(line: string): void {
    const category = CATEGORY.exec(line)?.[1];
    const [, name, ...cells] = line.split("|");
    if (category) this.category = category;
    else if (BORDER.test(line)) this.open = false;
    else if (name !== undefined && cells.length > 0) this.readRow(name.trim(), cells.join("|").replace(/\|$/, ""));
    else if (/^ *Error: /.test(withoutHost(line))) this.readError(withoutHost(line).replace(/^ *Error: /, ""));
  }

  finish(): DcgmRun {
    return this.open || this.cut ? { ...this.run, problem: "truncated" } : this.run;
  }

  /** dcgmi prints a generic error first and the reason next, so the second error replaces the generic one. */
  private readError(text: string): void {
    if (this.run.error === undefined || this.run.error.startsWith("Unable to complete diagnostic"))
      this.run.error = text;
  }

  private readRow(name: string, cell: string): void {
    const value = cell.trim();
    const result = readResult(value);
    if (name === "Diagnostic" && value === "Result") {
      this.cut ||= this.open;
      this.open = true;
      return;
    }
    // Outside a table, accept only a result or a message. The log has then lost the start of the table.
    if (!this.open && !result && !MESSAGE.test(name)) return;
    this.cut ||= !this.open;
    this.open = true;
    this.rows++;

    if (name === "" && !result) {
      if (this.message) this.message.text += unpadded(cell);
      return;
    }
    this.message = undefined;
    if (MESSAGE.test(name)) this.readMessage(name, cell);
    else if (!result && (this.category === "Metadata" || METADATA.test(name))) this.readMetadata(name, value);
    else {
      if (name !== "" || this.run.tests.length === 0) this.addTest(name);
      this.run.tests.at(-1)?.results.push(result ?? { status: "unknown", ofDevice: false, gpus: [] });
    }
  }

  private addTest(name: string, ...results: DcgmResult[]): void {
    this.run.tests.push({ name: name || this.category || "unnamed", category: this.category, results, warnings: [] });
  }

  private readMessage(name: string, cell: string): void {
    if (name.startsWith("Info")) return;
    if (name.startsWith("Error") && this.run.tests.length === 0)
      this.addTest("", { status: "fail", ofDevice: false, gpus: [] });
    this.message = { text: unpadded(cell) };
    this.run.tests.at(-1)?.warnings.push(this.message);
  }

  private readMetadata(name: string, value: string): void {
    if (name === "DCGM Version") this.run.version = value;
    else if (name.startsWith("Driver Version")) this.run.driver = value;
    else if (name.startsWith("GPU Device IDs")) this.run.gpus = value.match(/\w+/g)?.length;
  }
}

function readResult(value: string): DcgmResult | undefined {
  const [, device, id, status, range] = RESULT.exec(value) ?? [];
  if (status === undefined) return undefined;
  const gpus = device === "GPU" ? [Number(id)] : range === "All" ? "all" : numbersIn(range ?? "");
  return { status: statusOf(status), ofDevice: device !== undefined || range !== undefined, gpus };
}

/** Removes only the cell's margins. Messages wrap in the middle of a word, so any other space is significant. */
function unpadded(cell: string): string {
  return cell.replace(/^ | {1,2}$/g, "");
}
