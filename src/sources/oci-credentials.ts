import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { Notify } from "../base/notice.ts";
import { readIfExists } from "../system/files.ts";
import { run } from "../system/process.ts";
import { helmConfigFolder } from "./helm-settings.ts";
import { readData } from "./remote-data.ts";

export type Login = { readonly username: string; readonly password: string } | { readonly refreshToken: string };

const text = z.string().catch("");
const storedSchema = z.object({ auth: text, username: text, password: text, identitytoken: text });
const configSchema = z.object({
  auths: z.record(z.string(), storedSchema).catch({}),
  credsStore: text,
  credHelpers: z.record(z.string(), text).catch({}),
});
const helperAnswerSchema = z.object({ Username: text, Secret: text });

export const DOCKER_HUB = "registry-1.docker.io";

/** Finds the login that `helm registry login` or `docker login` stored for a host, in the order that Helm uses. */
export async function findLogin(host: string, notify: Notify): Promise<Login | undefined> {
  const { HELM_REGISTRY_CONFIG, DOCKER_CONFIG } = process.env;
  const paths = [
    HELM_REGISTRY_CONFIG || join(helmConfigFolder(), "registry", "config.json"),
    join(DOCKER_CONFIG || join(homedir(), ".docker"), "config.json"),
  ];
  // Docker stores the login for Docker Hub under that registry's original address.
  const names = host === DOCKER_HUB ? ["https://index.docker.io/v1/", "docker.io", host] : [host];
  for (const path of paths) {
    const file = readIfExists(path);
    if (file === undefined) continue;
    const { auths, credsStore, credHelpers } = readData(file, configSchema, path);
    for (const name of names) {
      const helper = credHelpers[name] || credsStore;
      const stored = Object.entries(auths).find(([key]) => hostOf(key) === hostOf(name))?.[1];
      const login = (helper ? await askHelper(helper, name, notify) : undefined) ?? (stored && decode(stored));
      if (login) return login;
    }
  }
  return undefined;
}

function hostOf(key: string): string | undefined {
  return key.replace(/^https?:\/\//, "").split("/")[0];
}

function decode({ auth, username, password, identitytoken }: z.output<typeof storedSchema>): Login | undefined {
  if (identitytoken) return { refreshToken: identitytoken };
  const [user = "", ...rest] = Buffer.from(auth, "base64").toString().split(":");
  if (rest.length > 0) return { username: user, password: rest.join(":") };
  return password ? { username, password } : undefined;
}

/** Asks a Docker credential helper. A missing helper only warns, so that it cannot block a public chart. */
async function askHelper(helper: string, server: string, notify: Notify): Promise<Login | undefined> {
  const program = `docker-credential-${helper}`;
  const result = await run(program, ["get"], { input: server, timeoutSeconds: 60 }).catch(() => undefined);
  if (result === undefined) notify({ level: "warning", message: `${program} could not be run; trying without it` });
  if (!result?.ok) return undefined;
  const { Username, Secret } = readData(result.stdout, helperAnswerSchema, `the answer of ${program}`);
  if (Secret === "") return undefined;
  return Username === "<token>" ? { refreshToken: Secret } : { username: Username, password: Secret };
}
