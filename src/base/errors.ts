export interface ErrorDetails {
  /** What the user can do about it. */
  readonly hint?: string | undefined;
  /** The file at fault, relative to the project, with `:line` where known. */
  readonly place?: string | undefined;
  readonly cause?: unknown;
}

/** A failure that is the user's to act on. It is printed without a stack trace. */
export class KubegraftError extends Error {
  override readonly name: string = "KubegraftError";
  readonly exitCode: 1 | 2 = 1;
  readonly hint: string | undefined;
  readonly place: string | undefined;

  constructor(
    /** A stable, kebab-case name for programs that read the JSON output. `docs/errors.md` lists the codes. */
    readonly code: string,
    message: string,
    details: ErrorDetails = {},
  ) {
    super(message, { cause: details.cause });
    this.hint = details.hint;
    this.place = details.place;
  }

  toJSON(): object {
    return { code: this.code, message: this.message, place: this.place, hint: this.hint };
  }
}

/** A failure caused by bad usage or configuration. */
export class UsageError extends KubegraftError {
  override readonly exitCode = 2;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a failed system call, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "syscall" in error && "code" in error ? String(error.code) : undefined;
}

/** The file that a failed system call was about. */
export function failedPath(error: unknown): string | undefined {
  return error instanceof Error && "path" in error ? String(error.path) : undefined;
}

const SYSTEM_HINTS: Record<string, string> = {
  ENOSPC: "Free some disk space and run the command again.",
  EDQUOT: "Free some disk space and run the command again.",
  EACCES: "Check the permissions of that path and run the command again.",
  EPERM: "Check the permissions of that path and run the command again.",
  EROFS: "Make that folder writable and run the command again.",
};

/** Rewords a failed system call for the user, and adds `more` to the hint. Any other error is returned unchanged. */
export function explainSystemError(error: unknown, more?: string): unknown {
  const code = systemCode(error);
  if (code === undefined) return error;
  const [reason, path] = [messageOf(error), failedPath(error)];
  const message = path === undefined || reason.includes(" '") ? reason : `${reason} '${path}'`;
  const hint = [SYSTEM_HINTS[code], more].filter(Boolean).join(" ") || undefined;
  return new KubegraftError("system", message, { hint, cause: error });
}

/** Returns the error in a form that the user can act on. Any other error is a bug, and is thrown again. */
export function asUserError(error: unknown): KubegraftError {
  const explained = explainSystemError(error);
  if (explained instanceof KubegraftError) return explained;
  throw error;
}

export function placedMessage({ place, message }: KubegraftError): string {
  return place ? `${place}: ${message}` : message;
}

/** Formats an error and its hint for the terminal. `subject` is the package that failed. */
export function describeError(error: KubegraftError, subject?: string): string {
  const heading = ["error", subject, placedMessage(error)].filter(Boolean).join(": ");
  return (error.hint ? `${heading}\nhint: ${error.hint}` : heading).replaceAll("\n", "\n  ");
}
