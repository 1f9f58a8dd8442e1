import { KubegraftError } from "../../base/errors.ts";

export function withoutUserInfo(url: string): string {
  // An unescaped `/`, `?` or `#` in a password breaks the URL, and must not show in the error that says so.
  return url.replace(URL.canParse(url) ? /^([\w+.-]+:\/\/)[^/?#]*@/ : /^([\w+.-]+:\/\/).*@/s, "$1");
}

/** Returns a URL that is safe for a message or the lock. Any part of a query may be a token, so all of it is cut. */
export function publicUrl(url: string | URL): string {
  return withoutUserInfo(String(url)).replace(/[?#].*$/s, "");
}

/** Removes the login and the query from every URL in another program's output. */
export function redactUrls(text: string): string {
  return text.replace(/[a-z][a-z0-9+.-]{0,20}:\/\/[^\s'"]+/gi, publicUrl);
}

/** Undoes percent-encoding, leaving alone text that has a stray `%`. */
export function decodeUrlPart(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function parseUrl(text: string, base?: URL): URL {
  if (URL.canParse(text, base?.href)) return new URL(text, base);
  throw new KubegraftError("bad-url", `${JSON.stringify(publicUrl(text))} is not a URL`);
}

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/i.test(url.hostname);
}

export function assertEncrypted(url: URL, plainHttp: boolean | undefined): void {
  if (!["http:", "git:"].includes(url.protocol) || plainHttp || isLoopback(url)) return;
  throw new KubegraftError("plain-http", `${publicUrl(url)} is not encrypted`, {
    hint: "Use https, or set `plainHttp: true` on the source.",
  });
}
