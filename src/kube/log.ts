export type LogFields = Readonly<Record<string, unknown>>;

/** A logger that writes one JSON object per line. */
export class Log {
  constructor(
    private readonly fields: LogFields = {},
    private readonly write: (line: string) => void = console.log,
  ) {}

  info(msg: string, fields?: LogFields): void {
    this.line("info", msg, fields);
  }

  warn(msg: string, fields?: LogFields): void {
    this.line("warn", msg, fields);
  }

  error(msg: string, fields?: LogFields): void {
    this.line("error", msg, fields);
  }

  private line(level: string, msg: string, fields: LogFields = {}): void {
    const entry = { time: new Date().toISOString(), level, msg, ...this.fields, ...fields };
    this.write(JSON.stringify(entry, (_, value) => (value instanceof Error ? describe(value) : value)));
  }
}

/** Returns the stack of an error that looks like our bug, and only the message of any other. */
function describe(error: Error): string | undefined {
  return error instanceof TypeError || error instanceof RangeError ? error.stack : error.message;
}
