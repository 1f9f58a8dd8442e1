// What `--verbose` shows. A line names files, programs and addresses, and never holds a value or a credential.

export type TraceTopic = "run" | "request" | "cache" | "stage";

let print: ((line: string) => void) | undefined;

/** Turns tracing on for the rest of this process. */
export function traceTo(printer: (line: string) => void): void {
  print = printer;
}

export function trace(topic: TraceTopic, text: string): void {
  print?.(`${topic}: ${text}`);
}

/** Does the work, and traces how long it took, whether or not it succeeds. */
export async function timed<T>(topic: TraceTopic, text: string, work: () => T | Promise<T>): Promise<T> {
  const start = performance.now();
  try {
    return await work();
  } finally {
    trace(topic, `${text} (${Math.round(performance.now() - start)} ms)`);
  }
}
