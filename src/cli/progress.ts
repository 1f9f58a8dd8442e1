import type { ProgressListener, ProgressTask } from "../base/progress.ts";
import { abbreviate } from "../base/text.ts";

/** Work that ends before the first tick shows nothing. */
const TICK_MS = { redrawn: 200, plain: 5000 };
const ERASE_LINE = "\r\x1b[K";

export type Screen = Pick<NodeJS.WriteStream, "isTTY" | "columns"> & { write(text: string): unknown };

/** Shows pending work: as one redrawn line on a terminal, and elsewhere as a plain line every few seconds. */
export class ProgressLine implements ProgressListener {
  private readonly redraws: boolean;
  private readonly pending = new Set<ProgressTask>();
  private readonly totals = new Map<string, number>();
  private timer: NodeJS.Timeout | undefined;
  private drawn = false;

  constructor(private readonly screen: Screen) {
    this.redraws = screen.isTTY && process.env.TERM !== "dumb";
  }

  started(task: ProgressTask): void {
    this.pending.add(task);
    this.totals.set(task.activity, (this.totals.get(task.activity) ?? 0) + 1);
    this.timer ??= setInterval(() => this.show(), this.redraws ? TICK_MS.redrawn : TICK_MS.plain).unref();
  }

  ended(task: ProgressTask): void {
    this.pending.delete(task);
    if (this.pending.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
    this.totals.clear();
    this.erase();
  }

  /** Makes room for other text. The next tick draws the line again. */
  erase(): void {
    if (this.drawn) this.screen.write(ERASE_LINE);
    this.drawn = false;
  }

  private show(): void {
    const tasks = [...this.pending];
    const activity = tasks[0]?.activity ?? "";
    const left = tasks.filter((task) => task.activity === activity).map(({ subject }) => subject);
    const total = this.totals.get(activity) ?? 0;
    const text = `${activity} ${abbreviate(left, 2)}${total > 1 ? ` (${total - left.length} of ${total} done)` : ""}`;
    // A line that wrapped could not be erased.
    this.screen.write(
      this.redraws ? ERASE_LINE + text.slice(0, (this.screen.columns || 80) - 1) : `progress: ${text}\n`,
    );
    this.drawn = this.redraws;
  }
}
