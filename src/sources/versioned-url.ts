import { UsageError } from "../base/errors.ts";
import type { SourceOf } from "../project/config/upstream.ts";
import { validateHttpUrl } from "./addresses.ts";
import { gitOrigin, listTags, remoteOf, validateGitAddress } from "./git-remote.ts";
import type { Download, ResolvedVersion, Source, SourceContext } from "./source.ts";
import { admits, chooseVersion, isExact, isLiteral, summarize, validateVersion } from "./versions.ts";

/** The version handling that `archive` and `url` sources share. Their URLs may contain `{version}`. */
export interface VersionedUrls extends Pick<Source, "admits" | "versions"> {
  readonly moves: Download["moves"];
  resolve(locked: ResolvedVersion | undefined, context: SourceContext): Promise<string | undefined>;
}

type UrlVersionSettings = Pick<SourceOf<"url">, "version" | "tags" | "tagPrefix" | "plainHttp">;

const PLACEHOLDER = "{version}";
const VERSION_OR_COMMIT = /\d\.\d|(?<![a-z\d])(?=[a-f]*\d)[\da-f]{7,64}(?![a-z\d])/;

export function fillVersion(url: string, version: string | undefined): string {
  return url.replaceAll(PLACEHOLDER, () => version ?? "");
}

export function versionedUrls(key: string, urls: readonly string[], settings: UrlVersionSettings): VersionedUrls {
  validate(key, urls, settings);
  const { version, tags, tagPrefix, plainHttp } = settings;
  const isFixed = version !== undefined || urls.every((url) => VERSION_OR_COMMIT.test(new URL(url).pathname));
  const published = (repository: string, context: SourceContext): Promise<string[]> =>
    listTags(remoteOf(repository, plainHttp, context), tagPrefix);

  return {
    moves: isFixed ? "never" : "with-notice",

    admits(locked) {
      const isRange = version !== undefined && tags !== undefined && !isExact(version);
      return isRange ? admits(version, locked.version) : locked.version === version;
    },

    async resolve(locked, context) {
      if (locked) return locked.version;
      if (version === undefined || tags === undefined || isExact(version)) return version;
      return chooseVersion(version, await published(tags, context), gitOrigin(tags));
    },

    async versions(context) {
      if (version === undefined) return {};
      if (tags === undefined) return { allowed: version };
      const summary = summarize(version, await published(tags, context));
      if (!isExact(version)) return summary;
      // An exact version is locked as the user wrote it, whether or not its tag has a leading `v`. The newest version
      // must be spelt the same way to work in the URL.
      const { allowed: tag = version, newest } = summary;
      const lead = (text: string): string => (text.startsWith("v") ? "v" : "");
      const spelt = lead(tag) === lead(version) ? newest : newest?.replace(/^v?/, lead(version));
      return { allowed: version, newest: newest === tag ? version : spelt };
    },
  };
}

function validate(key: string, urls: readonly string[], { version, tags, tagPrefix }: UrlVersionSettings): void {
  const fail = (message: string, hint: string): never => {
    throw new UsageError("bad-source", message, { hint });
  };
  for (const url of urls) validateHttpUrl(key, fillVersion(url, "1"));
  if (tags !== undefined) validateGitAddress("tags", tags);
  validateVersion(version, { anyName: true });

  const hasPlaceholder = urls.some((url) => url.includes(PLACEHOLDER));
  if (tagPrefix !== undefined && tags === undefined)
    fail("`tagPrefix` needs `tags`", "Add `tags` with the URL of the git repository.");
  if (version === undefined) {
    if (hasPlaceholder) fail("the URL has {version}, but the source has no `version`", "Add a `version`.");
    if (tags !== undefined) fail("`tags` needs a `version`", 'Add a range, or "*" for the newest tag.');
    return;
  }
  if (!isLiteral(version) && tags === undefined)
    fail(`the range ${version} needs \`tags\``, "Add `tags` with a git repository whose tags are the versions.");
  if (tags !== undefined && !hasPlaceholder)
    fail("the source has `tags`, but its URL has no {version}", "Write {version} where the version goes.");
}
