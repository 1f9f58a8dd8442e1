import type { ChildProcess } from "node:child_process";
import { startTrace } from "../base/trace.ts";
import { publicUrl } from "./http/url.ts";

const LONGEST_ARGUMENT = 200;
const SHORTENED_ARGUMENT = 60;

/** Shows a program that was just spawned to `--verbose`. Its environment, input and output are never shown. */
export function traceProcess(child: ChildProcess): void {
  const finish = startTrace("run", describeCommand(child.spawnargs));
  child.on("close", (status, signal) => {
    if (child.pid === undefined) finish("could not start");
    else finish(signal ? `killed by ${signal}` : `exit ${status}`);
  });
}

/** Returns a command line with its credentials hidden and its very long arguments shortened. */
export function describeCommand(words: readonly string[]): string {
  return words
    .map(withoutCredentials)
    .map((word) => (word.length > LONGEST_ARGUMENT ? `${word.slice(0, SHORTENED_ARGUMENT)}...` : word))
    .map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word)))
    .join(" ");
}

function withoutCredentials(argument: string): string {
  return (
    argument
      // A URL is taken to run to the end of the argument, because a password may hold a space or a quote.
      .replace(/[a-z][a-z0-9+.-]{0,20}:\/\/.*/is, publicUrl)
      // git also takes `user@host:path`. An image's `name@sha256:...` only looks like that.
      .replace(/^[^/]*@(?!sha256:)(?=[^/@]+:)/, "")
      // The age keys for sops should be public ones, but a private key is easily pasted in their place.
      .replace(/^--age=.*/s, "--age=...")
  );
}
