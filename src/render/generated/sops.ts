import { KubegraftError } from "../../base/errors.ts";
import type { Notice } from "../../base/notice.ts";
import { describeObject, type KubeObject, listAt, textAt } from "../../objects/object.ts";
import { readDocuments } from "../../objects/read-yaml.ts";
import { writeYaml } from "../../objects/write-yaml.ts";
import type { Release } from "../../project/clusters.ts";
import type { Project } from "../../project/project.ts";
import { run } from "../../system/process.ts";
import { findTool } from "../../system/tools/find.ts";
import { SECRET_MAPS, withCiphertext } from "./fields.ts";

/**
 * Encrypts a Secret's data for the file at `path`, through a pipe so that no clear copy touches the disk. The MAC
 * covers only what is encrypted, so labels can follow the chart while the ciphertext stays.
 */
export async function encryptSecret(project: Project, secret: KubeObject, path: string): Promise<KubeObject> {
  const sops = await findTool("sops", project.notify);
  const { age } = project.config.sops;
  const args = [
    "--mac-only-encrypted",
    "encrypt",
    `--encrypted-regex=^(${SECRET_MAPS.join("|")})$`,
    ...(age ? [`--age=${age.join(",")}`] : []),
    `--filename-override=${path}`,
  ];
  const result = await run(sops.path, args, { cwd: project.root, input: writeYaml(secret), timeoutSeconds: 120 });
  if (!result.ok) {
    throw new KubegraftError(
      "sops-failed",
      `sops could not encrypt ${describeObject(secret)}: ${result.stderr.trim()}`,
      {
        hint: `Name a public key in \`sops.age\` of kubegraft.yaml, or in a rule of .sops.yaml that matches ${path}.`,
      },
    );
  }
  const [encrypted] = readDocuments(result.stdout.toString(), "the output of sops");
  return withCiphertext(secret, encrypted?.value);
}

/** Changing who may read a ciphertext takes the private key, so the render can only warn. */
export function recipientWarnings({ config }: Project, secret: KubeObject, path: string): Notice[] {
  const wanted = config.sops.age?.flatMap((keys) => keys.split(",")).map((key) => key.trim());
  if (wanted === undefined) return [];
  const present = listAt(secret.sops, "age").flatMap((entry) => textAt(entry, "recipient") ?? []);
  const flags = [
    ...wanted.filter((key) => !present.includes(key)).map((key) => `--add-age ${key}`),
    ...present.filter((key) => !wanted.includes(key)).map((key) => `--rm-age ${key}`),
  ];
  if (flags.length === 0) return [];
  const command = `sops rotate --in-place ${flags.join(" ")} ${path}`;
  const message = `${describeObject(secret)} is not encrypted for the keys in \`sops.age\`; run \`${command}\`, and render`;
  return [{ level: "warning", message }];
}

/**
 * The records beside a ciphertext are digests of the chart and its values. They reveal nothing as long as everyone who
 * can read the records can also read the values, so a values file that is kept out of git is refused.
 */
export async function assertValuesAreCommitted(project: Project, release: Release): Promise<void> {
  for (const path of release.values.filter((layer) => typeof layer === "string")) {
    const ignored = await run("git", ["check-ignore", "--quiet", "--", path], {
      cwd: project.root,
      timeoutSeconds: 60,
    });
    if (!ignored.ok && !ignored.stderr.includes("outside repository")) continue;
    throw new KubegraftError(
      "private-values",
      `${path} is kept out of git, and a guess at it could be checked against what is rendered`,
      {
        hint: "Commit the file and move its secrets to a Secret that the chart refers to.",
      },
    );
  }
}
