import { homedir } from "node:os";
import { join } from "node:path";
import { decodeText } from "../base/text.ts";
import { readIfExists } from "../system/files.ts";
import { basicAuthorization, bodyOf, type HttpOptions, send } from "../system/http/request.ts";
import { git } from "./git-program.ts";

const LOGIN_HINT = "Store credentials for that host with a git credential helper or in ~/.netrc.";

/** Downloads a file. If the server asks for a login, answers with what `.netrc` or git has for that host. */
export async function downloadWithLogin(address: string, options: HttpOptions, hint = LOGIN_HINT): Promise<Buffer> {
  const response = await send(address, options);
  const { url, status } = response;
  const authorization = status === 401 ? (fromNetrc(url) ?? (await fromGit(url))) : undefined;
  if (authorization === undefined) return bodyOf(response, address, hint);
  const tls = url.origin === new URL(address).origin ? options.tls : { ca: options.tls?.ca };
  return bodyOf(await send(url.href, { ...options, authorization, tls }), address, hint);
}

/** Looks up a host's login in `.netrc`. The `default` entry is ignored: it would give a password to any server. */
function fromNetrc(url: URL): string | undefined {
  const file = readIfExists(process.env.NETRC || join(homedir(), ".netrc"));
  const text = file ? decodeText(file).replace(/^[ \t]*#.*/gm, "") : "";
  const pairs = text.matchAll(/(?<!\S)(?:(machine|login|password|account)\s+(?:"([^"]*)"|(\S+))|default(?!\S))/g);

  const entries: Record<string, string | undefined>[] = [];
  for (const [, key, quoted, bare] of pairs) {
    if (key === undefined || key === "machine") entries.push({});
    const entry = entries.at(-1);
    if (entry && key) entry[key] = quoted ?? bare;
  }
  const entry = entries.find(({ machine }) => machine?.toLowerCase() === url.hostname);
  return entry?.password === undefined ? undefined : basicAuthorization(entry.login ?? "", entry.password);
}

async function fromGit(url: URL): Promise<string | undefined> {
  const question = `protocol=${url.protocol.slice(0, -1)}\nhost=${url.host}\npath=${url.pathname.slice(1)}\n\n`;
  // If git is not installed it has no credentials to offer, which is not an error.
  const result = await git(["credential", "fill"], question).catch(() => undefined);
  const answer = result?.ok ? result.stdout.toString() : "";
  const password = /^password=(.*)$/m.exec(answer)?.[1];
  return password === undefined ? undefined : basicAuthorization(/^username=(.*)$/m.exec(answer)?.[1] ?? "", password);
}
