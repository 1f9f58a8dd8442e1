interface ApiStatus {
  readonly reason?: string;
  readonly message?: string;
  readonly details?: { readonly causes?: readonly ApiErrorCause[] };
}

export interface ApiErrorCause {
  readonly reason?: string;
  readonly message?: string;
  readonly field?: string;
}

/** The API server answered, and refused. Getting no answer is an ordinary `Error`. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  /** Such as `AlreadyExists` or `Conflict`, which share a status. */
  readonly reason: string;
  readonly causes: readonly ApiErrorCause[];

  constructor(status: number, body: string) {
    const { message, reason, details } = statusIn(body);
    super(message ?? `the API server answered ${status}: ${body.slice(0, 200).trim()}`);
    this.status = status;
    this.reason = reason ?? "";
    this.causes = details?.causes ?? [];
  }
}

function statusIn(body: string): ApiStatus {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {};
  }
}

export function isRefusal(error: unknown, reason: string): error is ApiError {
  return error instanceof ApiError && error.reason === reason;
}

/** Malformed, too large or invalid: trying again would change nothing. A 403 may be a quota, which passes. */
export function isFinalRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && [400, 413, 422].includes(error.status);
}

/** For `catch`: that refusal gives `undefined`, and anything else is thrown again. */
export function ignoring(reason: string): (error: unknown) => undefined {
  return (error) => {
    if (isRefusal(error, reason)) return undefined;
    throw error;
  };
}
