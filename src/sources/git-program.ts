import { KubegraftError } from "../base/errors.ts";
import { indent } from "../base/text.ts";
import { ANOTHER_TEMP_FOLDER } from "../system/files.ts";
import { withRetries } from "../system/http/retry.ts";
import { assertEncrypted, isLoopback, publicUrl, redactUrls } from "../system/http/url.ts";
import { type RunResult, run } from "../system/process.ts";

export interface GitRemote {
  /** The URL with mirrors applied, or the absolute path of a folder. */
  readonly address: string;
  readonly plainHttp: boolean | undefined;
}

const TIMEOUT_SECONDS = 900;

/** git sets these variables for a hook. If inherited, they would point our git commands at the user's repository. */
const REPOSITORY_VARIABLES =
  /^GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|NAMESPACE|SHALLOW_FILE|QUARANTINE_PATH|(ALTERNATE_)?OBJECT_DIRECTOR\w+)$/;

const TRANSIENT =
  /error: (408|429|5\d\d)|HTTP (408|429|5\d\d)|resolve host|connect to|Connection|timed out|too slow|early EOF/;

/** Runs git with the user's own settings, which hold the credentials, but never lets it ask a question. */
export function git(args: readonly string[], input?: string): Promise<RunResult> {
  const inherited = Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLES.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    LC_ALL: "C",
    GIT_TERMINAL_PROMPT: "0",
    GCM_INTERACTIVE: "never",
    // Keeps ssh off the terminal without overriding the user's ssh command.
    SSH_ASKPASS_REQUIRE: "force",
  };
  return run("git", args, { env, input, timeoutSeconds: TIMEOUT_SECONDS });
}

/** Runs a git command that contacts a remote, and retries it after a network failure. */
export function gitOnline({ address, plainHttp }: GitRemote, args: readonly string[]): Promise<RunResult> {
  const settings = ["http.lowSpeedLimit=1", "http.lowSpeedTime=30", "gc.auto=0", "maintenance.auto=false"];
  if (URL.canParse(address)) {
    const url = new URL(address);
    assertEncrypted(url, plainHttp);
    if (isLoopback(url)) settings.push("http.proxy=");
    // The value "user" forbids a redirect to plain HTTP.
    if (url.protocol === "https:") settings.push("protocol.http.allow=user");
  }
  return withRetries(async () => {
    const outcome = await git([...settings.flatMap((setting) => ["-c", setting]), ...args]);
    return { outcome, transient: !outcome.ok && isTransient(outcome) };
  });
}

export function isTransient(result: RunResult): boolean {
  return TRANSIENT.test(result.stderr);
}

/** Returns a git command's output, or throws if the command failed. */
export function outputOf(result: RunResult, { address }: GitRemote): Buffer {
  if (result.ok) return result.stdout;
  const reason = indent(redactUrls(result.stderr).trim());
  throw new KubegraftError("git-failed", `git could not read ${publicUrl(address)}\n${reason}`, {
    hint: /No space left|quota exceeded|unable to write|write error/i.test(reason)
      ? `Free some disk space. ${ANOTHER_TEMP_FOLDER}`
      : "Check the URL, and that `git ls-remote` reads it without asking for anything.",
  });
}
