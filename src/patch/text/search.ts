import { groupBy } from "../../base/lists.ts";
import { type Lines, occursAt } from "./lines.ts";

const LONG_RUN = 16;
const BASE = 0x01000193;

/** Finds runs of lines in one text. A search starts from the run's rarest line, so repetitive files stay cheap. */
export class LineIndex {
  readonly #places: ReadonlyMap<string, readonly number[]>;
  /** The rolling hash of each prefix of the text, by its number of lines. It is filled on first use. */
  readonly #hashes = [0];

  constructor(readonly lines: Lines) {
    this.#places = groupBy(lines.keys(), (at) => lines[at] ?? "");
  }

  /** Returns the first `most` places where `run` starts. An empty run starts everywhere. */
  find(run: Lines, most: number): number[] {
    if (run.length === 0) return Array.from({ length: Math.min(most, this.lines.length + 1) }, (_, at) => at);
    const rarest = run
      .map((line, offset) => ({ offset, places: this.#placesOf(line) }))
      .reduce((a, b) => (b.places.length < a.places.length ? b : a));
    // In repetitive text a long run nearly matches in many places, so a hash rules most of them out first.
    const mayOccurAt = run.length > LONG_RUN && rarest.places.length > LONG_RUN ? this.#hashTest(run) : () => true;
    const found: number[] = [];
    for (const place of rarest.places) {
      if (found.length === most) break;
      const start = place - rarest.offset;
      if (mayOccurAt(start) && occursAt(this.lines, run, start)) found.push(start);
    }
    return found;
  }

  /** Returns the line at which the text is most like `run`. Rare lines weigh most, and `near` breaks ties. */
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

  /** Returns a test that rules out a start in constant time, by a rolling hash. */
  #hashTest(run: Lines): (start: number) => boolean {
    const extend = (hash: number, line: string): number =>
      (Math.imul(hash, BASE) + (this.#placesOf(line)[0] ?? -1)) | 0;
    if (this.#hashes.length === 1)
      for (const line of this.lines) this.#hashes.push(extend(this.#hashes.at(-1) ?? 0, line));
    const [wanted, shift] = [run.reduce(extend, 0), run.reduce((power) => Math.imul(power, BASE), 1)];
    return (start) =>
      (((this.#hashes[start + run.length] ?? 0) - Math.imul(this.#hashes[start] ?? 0, shift)) | 0) === wanted;
  }

  #placesOf(line: string): readonly number[] {
    return this.#places.get(line) ?? [];
  }
}
