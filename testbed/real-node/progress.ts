/** One line on stderr, with the seconds since the start. */
export function progress(message: string): void {
  console.error(`${process.uptime().toFixed(0).padStart(5)} s  ${message}`);
}
