/** Prints one line to stderr, with the seconds since the process started. */
export function progress(message: string): void {
  console.error(`${process.uptime().toFixed(0).padStart(5)} s  ${message}`);
}
