/** One of a row's two measurements: out of place or in place. */
export interface NcclHalf {
  readonly timeUs: number;
  /** The algorithm bandwidth in GB/s. `busbw` has the same unit. */
  readonly algbw: number;
  readonly busbw: number;
  /** The count of wrong values. It is null if they were not checked, or the layout prints a rounding error instead. */
  readonly wrong: number | null;
}

export interface NcclRow {
  readonly sizeBytes: number;
  readonly count: number;
  readonly type: string;
  readonly redop: string | null;
  readonly root: number | null;
  readonly outOfPlace: NcclHalf;
  readonly inPlace: NcclHalf;
}

type Lead = Pick<NcclRow, "sizeBytes" | "count" | "type" | "redop">;

const LEAD =
  /(?<![\d.])(\d{1,19}) +(\d{1,19}) +(u?int(?:8|32|64)?|char|half|b?float(?:16)?|double|b?fp?8_?(?:e\dm\d)?)\S*(?: +(sum|prod|max|min|avg|mulsum|none)\S*)?/;
const CELL = /^(?:-?\d+(?:\.\d+)?(?:e[+-]\d+)?|N\/A|-?nan|inf)\*?$/;
/** Matches a root or error cell that another process's output follows with no space between. */
const GLUED_CELL = /^(?:-1|N\/A|\d(?:\.\d+)?e[+-]\d\d|0|\d+)/;

/**
 * Reads result rows. A row is written in three pieces (the leading fields, then each half), and other output can
 * land between them.
 */
export class RowReader {
  readonly rows: NcclRow[] = [];
  /** The column names, once the table's heading was seen. */
  columns: readonly string[] | undefined;
  /** The largest size whose row was begun, finished or not. */
  largestBegun = 0;
  private open: { lead: Lead; cells: string[] } | undefined;

  read(line: string): void {
    if (/\bcount +type\b/.test(line) && line.includes("busbw")) {
      this.columns = line.split(/ +/);
      return;
    }
    const lead = LEAD.exec(line);
    if (lead) {
      const [matched, size, count, type = "", redop = null] = lead;
      const cells = leadingCells(line.slice(lead.index + matched.length));
      if (cells.length === 0 && !this.columns) return;
      this.open = { lead: { sizeBytes: Number(size), count: Number(count), type, redop }, cells };
      this.largestBegun = Math.max(this.largestBegun, Number(size));
    } else if (this.open) {
      const cells = leadingCells(line);
      if (cells.length < 4 || !cells.slice(0, 3).some((cell) => cell.includes("."))) return;
      this.open.cells.push(...cells);
    }
    this.finishRow();
  }

  private finishRow(): void {
    if (!this.open) return;
    const { lead, cells } = this.open;
    const hasRoot = cells[0] === "-1" || (this.columns?.includes("root") ?? cells.length % 2 === 1);
    const halfWidth = (this.columns?.includes("i_min") ?? cells.length >= 16) ? 8 : 4;
    const start = hasRoot ? 1 : 0;
    if (cells.length < start + 2 * halfWidth) return;

    const counted = this.columns?.includes("#wrong") ?? (cells[0] === "-1" || !/^\de/.test(cells[start + 3] ?? ""));
    this.rows.push({
      ...lead,
      root: hasRoot ? figure(cells[0]) : null,
      outOfPlace: readHalf(cells.slice(start), counted),
      inPlace: readHalf(cells.slice(start + halfWidth), counted),
    });
    this.open = undefined;
  }
}

function leadingCells(text: string): string[] {
  const cells: string[] = [];
  for (const word of text.trim().split(/ +/, 18)) {
    if (CELL.test(word)) {
      cells.push(word);
      continue;
    }
    // A piece ends with the root or with an error cell. Anywhere else, digits start the other writer's text.
    const endsPiece = cells.length === 0 ? word.startsWith("-1") || /^\d[a-z]/i.test(word) : cells.length % 4 !== 2;
    const glued = endsPiece ? GLUED_CELL.exec(word) : null;
    if (glued) cells.push(glued[0]);
    break;
  }
  return cells;
}

function readHalf([time, algbw, busbw, wrong = "N/A"]: readonly string[], counted: boolean): NcclHalf {
  return {
    timeUs: figure(time),
    algbw: figure(algbw),
    busbw: figure(busbw),
    wrong: counted && wrong !== "N/A" ? figure(wrong) : null,
  };
}

/** An empty message can take no measurable time, which prints as `nan` or `inf`. */
function figure(cell = ""): number {
  const value = Number.parseFloat(cell);
  return Number.isFinite(value) ? value : 0;
}
