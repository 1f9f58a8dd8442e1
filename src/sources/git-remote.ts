import { resolve } from "node:path";
import { UsageError } from "../base/errors.ts";
import { decodeUrlPart, publicUrl } from "../system/http/url.ts";
import { folderOrigin, mirrored, withoutTrailingSlash } from "./addresses.ts";
import { type GitRemote, gitOnline, outputOf } from "./git-program.ts";
import type { SourceContext } from "./source.ts";

/** Follows git's rule: an address with a colon before any slash is a URL or `host:path`, not a folder. */
function isFolder(address: string): boolean {
  return !/^[^/\\]{2,}:/.test(address);
}

export function validateGitAddress(key: string, address: string): void {
  const runsCommands = /^(ext|fd)::/i.test(address);
  const optionLike = /^(\w+:\/\/)?([^/@]*@)?-/.test(address);
  const malformed = /^https?:/i.test(address) && !(/^https?:\/\/[^/]/i.test(address) && URL.canParse(address));
  if (!runsCommands && !optionLike && !malformed && !/\p{Cc}/u.test(address)) return;
  throw new UsageError("bad-source", `\`${key}\` is not a git URL or folder: ${JSON.stringify(publicUrl(address))}`);
}

export function gitOrigin(address: string): string {
  if (address.startsWith("file://")) return folderOrigin(decodeUrlPart(address.slice("file://".length)));
  return isFolder(address) ? folderOrigin(address) : withoutTrailingSlash(publicUrl(address));
}

export function remoteOf(configured: string, plainHttp: boolean | undefined, context: SourceContext): GitRemote {
  const address = mirrored(configured, context.mirrors);
  validateGitAddress("mirrors", address);
  return { address: isFolder(address) ? resolve(context.root, address) : address, plainHttp };
}

/** Lists the full names of a remote's refs that match any of the patterns. */
export async function listRefs(remote: GitRemote, patterns: readonly string[]): Promise<string[]> {
  // With `--heads --tags` the server leaves out the refs of pull requests, which can outnumber all others.
  const wide = patterns.some((pattern) => !/^refs\/(heads|tags)\//.test(pattern));
  const args = ["ls-remote", "--refs", ...(wide ? [] : ["--heads", "--tags"]), "--", remote.address, ...patterns];
  const lines = outputOf(await gitOnline(remote, args), remote).toString();
  return lines.split("\n").flatMap((line) => line.split("\t").slice(1));
}

/** Lists the tags that start with `prefix`, with the prefix removed. */
export async function listTags(remote: GitRemote, prefix = ""): Promise<string[]> {
  const start = `refs/tags/${prefix}`;
  const refs = await listRefs(remote, ["refs/tags/*"]);
  return refs.filter((ref) => ref.startsWith(start)).map((ref) => ref.slice(start.length));
}
