import { z } from "zod";
import { KubegraftError } from "../base/errors.ts";
import { basicAuthorization, bodyOf, send } from "../system/http/request.ts";
import { parseUrl, publicUrl } from "../system/http/url.ts";
import type { Login } from "./oci-credentials.ts";
import { readData } from "./remote-data.ts";

export interface AuthChallenge {
  /** The `WWW-Authenticate` header. */
  readonly header: string;
  readonly registry: URL;
  readonly repository: string;
  readonly plainHttp: boolean | undefined;
}

const tokenSchema = z.object({ token: z.string().catch(""), access_token: z.string().catch("") });

export function loginHint(host: string): string {
  return `Check the chart's path. If it is private, run \`helm registry login ${host}\`.`;
}

/** Returns the `Authorization` header for a retry after a 401: a bearer token, the basic login, or nothing. */
export async function answerChallenge(challenge: AuthChallenge, login: Login | undefined): Promise<string | undefined> {
  const { registry, repository, plainHttp } = challenge;
  const basic = login && "password" in login ? basicAuthorization(login.username, login.password) : undefined;
  const bearer = bearerParameters(challenge.header);
  const address = bearer.get("realm");
  if (address === undefined) return basic;

  const realm = parseUrl(address, registry);
  if (registry.protocol === "https:" && realm.protocol !== "https:")
    throw new KubegraftError("plain-http", `${registry.host} asks for a login at unencrypted ${publicUrl(realm)}`);
  // The challenge's `scope` parameter can be a placeholder, so we name the repository ourselves.
  const request = { service: bearer.get("service") ?? registry.host, scope: `repository:${repository}:pull` };
  let form: URLSearchParams | undefined;
  if (login && "refreshToken" in login) {
    const grant = { grant_type: "refresh_token", refresh_token: login.refreshToken, client_id: "kubegraft" };
    form = new URLSearchParams({ ...request, ...grant });
  } else for (const [name, value] of Object.entries(request)) realm.searchParams.set(name, value);

  const response = await send(realm.href, { authorization: basic, form, plainHttp });
  const tokens = readData(bodyOf(response, realm.href, loginHint(registry.host)), tokenSchema, publicUrl(realm));
  return `Bearer ${tokens.token || tokens.access_token}`;
}

/** Reads the Bearer challenge's parameters. A header can hold several challenges; a word with no `=` starts each. */
function bearerParameters(header: string): Map<string, string> {
  const parameters = new Map<string, string>();
  let scheme = "";
  for (const [, name = "", quoted, bare] of header.matchAll(/([\w-]+)(?:=(?:"([^"]*)"|([^\s,]*)))?/g)) {
    const value = quoted ?? bare;
    if (value === undefined) scheme = name.toLowerCase();
    else if (scheme === "bearer") parameters.set(name.toLowerCase(), value);
  }
  return parameters;
}
