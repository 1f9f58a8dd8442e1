// Reads the user's own helm configuration, so that a repository set up for helm also works here.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { z } from "zod";
import { KubegraftError } from "../base/errors.ts";
import { readIfExists } from "../system/files.ts";
import { basicAuthorization, type HttpOptions } from "../system/http/request.ts";
import { publicUrl } from "../system/http/url.ts";
import { withoutTrailingSlash } from "./addresses.ts";
import { readData } from "./remote-data.ts";

const text = z.string().catch("");
const flag = z.preprocess((value) => String(value) === "true", z.boolean());

const repositorySchema = z.object({
  name: text,
  url: text,
  username: text,
  password: text,
  pass_credentials_all: flag,
  caFile: text,
  certFile: text,
  keyFile: text,
  insecure_skip_tls_verify: flag,
});
const repositoriesSchema = z.object({ repositories: z.array(repositorySchema).catch([]) });

export function helmConfigFolder(): string {
  const { HELM_CONFIG_HOME, XDG_CONFIG_HOME, APPDATA } = process.env;
  const usual = process.platform === "darwin" ? join(homedir(), "Library", "Preferences") : join(homedir(), ".config");
  return HELM_CONFIG_HOME || join(XDG_CONFIG_HOME || (process.platform === "win32" && APPDATA) || usual, "helm");
}

/** Reads the repositories that `helm repo add` has stored. */
function knownRepositories(): z.output<typeof repositorySchema>[] {
  const path = process.env.HELM_REPOSITORY_CONFIG || join(helmConfigFolder(), "repositories.yaml");
  const file = readIfExists(path);
  return file ? readData(file, repositoriesSchema, path).repositories : [];
}

export function repositoryNamed(name: string): string {
  const url = knownRepositories().find((repository) => repository.name === name)?.url;
  if (url) return url;
  throw new KubegraftError("unknown-repository", `helm knows no repository named ${name}`, {
    hint: `Run \`helm repo add ${name} URL\`.`,
  });
}

/**
 * Returns the credentials and TLS settings that helm would use to download `target` for `repository`. Credentials go to
 * another origin only with `pass_credentials_all`.
 */
export function accessTo(target: URL, repository: URL): Pick<HttpOptions, "authorization" | "tls"> {
  const key = (url: string): string => withoutTrailingSlash(publicUrl(URL.canParse(url) ? new URL(url) : url));
  const matches = knownRepositories().filter(({ url }) => key(url) === key(repository.href));
  const known = matches.find(({ password, certFile }) => password || certFile) ?? matches[0];
  if (known === undefined) return {};

  const trusted = known.pass_credentials_all || target.origin === repository.origin;
  const read = (path: string): Buffer | undefined => (trusted && path ? readFileSync(path) : undefined);
  return {
    authorization: trusted && known.password ? basicAuthorization(known.username, known.password) : undefined,
    tls: {
      ca: known.caFile ? [...rootCertificates, readFileSync(known.caFile)] : undefined,
      cert: read(known.certFile),
      key: read(known.keyFile),
      ...(known.insecure_skip_tls_verify && { rejectUnauthorized: false }),
    },
  };
}
