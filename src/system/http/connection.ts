import type { ConnectionOptions } from "node:tls";
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import { KubegraftError } from "../../base/errors.ts";
import { isLoopback } from "./url.ts";

export type TlsSettings = Pick<ConnectionOptions, "ca" | "cert" | "key" | "rejectUnauthorized">;

const CONNECT_TIMEOUT_MS = 10_000;

/**
 * Returns a dispatcher that reaches loopback directly, and other hosts by the proxy variables. The caller destroys it.
 */
export function dispatcherFor(url: URL, tls: TlsSettings): Dispatcher {
  const connect = { ...tls, timeout: CONNECT_TIMEOUT_MS };
  if (isLoopback(url)) return new Agent({ connect });
  return new EnvHttpProxyAgent({
    httpProxy: proxyFrom("HTTP_PROXY"),
    httpsProxy: proxyFrom("HTTPS_PROXY"),
    // Many proxies allow CONNECT to port 443 only, so plain HTTP is forwarded instead.
    proxyTunnel: false,
    connect,
    requestTls: connect,
  });
}

function proxyFrom(variable: string): string {
  const value = process.env[variable.toLowerCase()] || process.env[variable];
  if (!value) return "";
  // curl, git and helm all accept a bare host and port.
  const url = value.includes("://") ? value : `http://${value}`;
  if (URL.canParse(url)) return url;
  throw new KubegraftError("bad-url", `${variable} is not a URL`, { hint: "Write it as http://HOST:PORT." });
}
