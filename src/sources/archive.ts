import { sha256 } from "../base/tree.ts";
import type { SourceOf } from "../project/config/upstream.ts";
import { publicUrl } from "../system/http/url.ts";
import { configuredPath, mirrored } from "./addresses.ts";
import { readArchive } from "./snapshot.ts";
import type { Source } from "./source.ts";
import { fillVersion, versionedUrls } from "./versioned-url.ts";
import { downloadWithLogin } from "./web.ts";

export function archiveSource(spec: SourceOf<"archive">): Source {
  const { admits, versions, resolve, moves } = versionedUrls("archive", [spec.archive], spec);
  const path = configuredPath("path", spec.path);
  return {
    identity: { origin: publicUrl(spec.archive), path: path || undefined },
    admits,
    versions,
    async fetch(locked, context) {
      const version = await resolve(locked, context);
      const url = fillVersion(spec.archive, version);
      const data = await downloadWithLogin(mirrored(url, context.mirrors), { plainHttp: spec.plainHttp });
      return {
        ...(await readArchive(data, path, publicUrl(url))),
        resolved: { version, archive: sha256(data) },
        moves,
      };
    },
  };
}
