/** A piece of work on the progress line, such as the activity "rendering" with a package as its subject. */
export interface ProgressTask {
  readonly activity: string;
  readonly subject: string;
}

export interface ProgressListener {
  started(task: ProgressTask): void;
  ended(task: ProgressTask): void;
}

let listener: ProgressListener | undefined;

/** A process has one terminal, so it has one listener. */
export function listenToProgress(given: ProgressListener): void {
  listener = given;
}

/** Shows work that may take long. Call this when the work is queued, so that the total is known from the start. */
export function track<T>(activity: string, subject: string, work: Promise<T>): Promise<T> {
  const task = { activity, subject };
  listener?.started(task);
  return work.finally(() => listener?.ended(task));
}
