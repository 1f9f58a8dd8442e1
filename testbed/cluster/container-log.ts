/** What one run of a container printed. */
export class ContainerLog {
  readonly #lines: { readonly time: Date; text: string }[] = [];

  append(text: string): void {
    const time = new Date();
    for (const piece of text.match(/[^\n]*\n|[^\n]+/g) ?? []) {
      const last = this.#lines.at(-1);
      if (last && !last.text.endsWith("\n")) last.text += piece;
      else this.#lines.push({ time, text: piece });
    }
  }

  /** Filters the log in a real kubelet's order: by `tailLines`, then by time, then by `limitBytes` from the start. */
  read(query: URLSearchParams): Buffer {
    const number = (name: string): number => Number(query.get(name) ?? Number.POSITIVE_INFINITY);
    const sinceTime = query.get("sinceTime");
    const since = sinceTime ? Date.parse(sinceTime) : Date.now() - number("sinceSeconds") * 1000;
    const stamped = query.get("timestamps") === "true";
    const lines = this.#lines
      .slice(Math.max(0, this.#lines.length - number("tailLines")))
      .filter(({ time }) => time.getTime() >= since)
      .map(({ time, text }) => (stamped ? `${time.toISOString().replace("Z", "000000Z")} ${text}` : text));
    return Buffer.from(lines.join("")).subarray(0, number("limitBytes"));
  }
}
