import { KubegraftError, UsageError } from "../base/errors.ts";
import type { ImageReference } from "../base/image-reference.ts";
import type { Notify } from "../base/notice.ts";
import { isLoopback, redactUrls } from "../system/http/url.ts";
import { run } from "../system/process.ts";
import { findTool } from "../system/tools/find.ts";

const TIMEOUT_SECONDS = 1800;
const NEEDS_LOGIN = /UNAUTHORIZED|DENIED|\b40[13]\b/;
/** The hosts for which crane silently falls back to plain HTTP when HTTPS fails. */
const PRIVATE_HOST = /^(10(\.\d+){3}|172\.(1[6-9]|2\d|3[01])(\.\d+){2}|192\.168(\.\d+){2})$|\.local(host)?$/;

/** Runs crane. If it fails, the error reads "could not `purpose`". */
export async function crane(purpose: string, args: readonly string[], notify: Notify): Promise<void> {
  const { path } = await findTool("crane", notify);
  const { ok, stderr } = await run(path, args, { timeoutSeconds: TIMEOUT_SECONDS });
  if (ok) return;
  const reason = /^Error: (.*)/ms.exec(stderr)?.[1] ?? stderr;
  throw new KubegraftError("image-failed", `could not ${purpose}: ${redactUrls(reason.trim())}`, {
    hint: NEEDS_LOGIN.test(reason) ? "Log in to the registry with `docker login` or `crane auth login`." : undefined,
  });
}

/** Returns crane's flags for a registry. Plain HTTP is allowed on loopback, and elsewhere only with `plainHttp`. */
export function transportFlags({ registry }: ImageReference, plainHttp: boolean): string[] {
  const url = URL.parse(`http://${registry ?? "docker.io"}`);
  if (url && isLoopback(url)) return ["--insecure"];
  if (!PRIVATE_HOST.test(url?.hostname ?? "")) return plainHttp ? ["--insecure"] : [];
  if (plainHttp) return [];
  throw new UsageError("plain-http", `crane falls back to plain HTTP at a private address such as ${registry}`, {
    hint: "Allow that with --plain-http, or use a DNS name of the registry.",
  });
}
