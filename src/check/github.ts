import { posix } from "node:path";
import type { Project } from "../project/project.ts";
import { pathInRepository } from "../system/git.ts";
import type { Finding } from "./finding.ts";

/** Writes a GitHub workflow command for each finding, with paths relative to the top of the git repository. */
export async function annotations({ root, config }: Project, findings: readonly Finding[]): Promise<string[]> {
  const prefix = (await pathInRepository(root)) ?? config.repoPath ?? ".";
  return findings.map((finding) => annotation(finding, prefix));
}

export function annotation({ rule, severity, package: name, message, place, fix }: Finding, prefix: string): string {
  const [, file = place, line] = /^(.*):(\d+)$/s.exec(place) ?? [];
  const title = name === null ? rule : `${rule} (${name})`;
  const properties = Object.entries({ file: posix.join(prefix, file), line, title }).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}=${escapeData(value).replace(/[:,]/g, encodeURIComponent)}`],
  );
  return `::${severity} ${properties.join(",")}::${escapeData(`${message}\n${fix}`)}`;
}

function escapeData(text: string): string {
  return text.replace(/[%\p{Cc}]/gu, encodeURIComponent);
}
