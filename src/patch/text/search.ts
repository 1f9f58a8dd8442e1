import { type Lines, standsAt } from "./lines.ts";

/** Finds runs of lines in one text. A search starts from the run's rarest line, so repetitive files stay cheap. */
export class LineIndex {
  readonly lines: Lines;
  readonly #places = new Map<string, number[]>();

  constructor(lines: Lines) {
    this.lines = lines;
    for (const [at, line] of lines.entries()) {
      const places = this.#places.get(line);
      if (places) places.push(at);
      else this.#places.set(line, [at]);
    }
  }

  /** The first `most` places where `run` starts. An empty run starts everywhere. */
  find(run: Lines, most: number): number[] {
    if (run.length === 0) return Array.from({ length: Math.min(most, this.lines.length + 1) }, (_, at) => at);
    const rarest = run
      .map((line, offset) => ({ offset, places: this.#placesOf(line) }))
      .reduce((a, b) => (b.places.length < a.places.length ? b : a));
    const found: number[] = [];
    for (const place of rarest.places) {
      if (found.length === most) break;
      if (standsAt(this.lines, run, place - rarest.offset)) found.push(place - rarest.offset);
    }
    return found;
  }

  /** Where the text is most like `run`; rare lines weigh most, and `near` breaks ties. */
  closest(run: Lines, near: number): number {
    const votes = new Map([[near, 0]]);
    for (const [offset, line] of run.entries()) {
      const places = this.#placesOf(line);
      if (places.length > 1000) continue;
      for (const place of places) votes.set(place - offset, (votes.get(place - offset) ?? 0) + 1 + 1 / places.length);
    }
    const [best] = [...votes].sort(([a, forA], [b, forB]) => forB - forA || Math.abs(a - near) - Math.abs(b - near));
    return Math.max(0, Math.min(best?.[0] ?? near, this.lines.length - 1));
  }

  #placesOf(line: string): readonly number[] {
    return this.#places.get(line) ?? [];
  }
}
