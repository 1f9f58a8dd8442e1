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

/** An error response from the API server. A request that gets no response throws an ordinary `Error` instead. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  /** The reason tells apart errors with the same HTTP status, such as `AlreadyExists` and `Conflict`. */
  readonly reason: string;
  readonly causes: readonly ApiErrorCause[];

  constructor(
    readonly status: number,
    body: string,
  ) {
    const { message, reason, details } = statusIn(body);
    super(message ?? `the API server answered ${status}: ${body.slice(0, 200).trim()}`);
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

/** Whether a retry is useless: the request was malformed, too large or invalid. A 403 may be a temporary quota. */
export function isFinalRefusal(error: unknown): error is ApiError {
  return error instanceof ApiError && [400, 413, 422].includes(error.status);
}

/** Returns a `catch` handler that turns an `ApiError` with this reason into `undefined`, and rethrows anything else. */
export function ignoring(reason: string): (error: unknown) => undefined {
  return (error) => {
    if (isRefusal(error, reason)) return undefined;
    throw error;
  };
}
