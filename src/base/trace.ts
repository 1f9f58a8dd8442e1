// What `--verbose` shows. A line names files, programs and addresses, and never holds a value or a credential.

export type TraceTopic = "run" | "request" | "cache" | "stage";

let print: ((line: string) => void) | undefined;
const unfinished = new Set<(result?: string) => void>();

/** Turns tracing on for the rest of this process. */
export function traceTo(printer: (line: string) => void): void {
  print = printer;
  // Someone who interrupts a run that hangs wants to know what it was waiting for.
  process.on("exit", () => {
    for (const finish of unfinished) finish("unfinished");
  });
}

export function trace(topic: TraceTopic, text: string): void {
  print?.(`${topic}: ${text}`);
}

/** Starts timing some work. Call the returned function when the work ends, to trace its result and its time. */
export function startTrace(topic: TraceTopic, text: string): (result?: string) => void {
  const start = performance.now();
  const finish = (result?: string): void => {
    unfinished.delete(finish);
    trace(topic, `${text}${result ? ` -> ${result}` : ""} (${Math.round(performance.now() - start)} ms)`);
  };
  unfinished.add(finish);
  return finish;
}

/** Does the work, and traces how long it took. A failure shows only its code, since a message may quote a secret. */
export async function timed<T>(
  topic: TraceTopic,
  text: string,
  work: () => T | Promise<T>,
  describeResult?: (result: T) => string,
): Promise<T> {
  const finish = startTrace(topic, text);
  try {
    const result = await work();
    finish(describeResult?.(result));
    return result;
  } catch (error) {
    finish(error instanceof Error && "code" in error ? `failed: ${error.code}` : "failed");
    throw error;
  }
}
