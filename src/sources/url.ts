import { KubegraftError, UsageError } from "../base/errors.ts";
import { meter } from "../base/limits.ts";
import type { TreeFile } from "../base/tree.ts";
import type { SourceOf } from "../project/config/upstream.ts";
import { assertNotWebPage } from "../system/http/request.ts";
import { decodeUrlPart, publicUrl } from "../system/http/url.ts";
import { configuredPath, mirrored } from "./addresses.ts";
import type { Source } from "./source.ts";
import { fillVersion, versionedUrls } from "./versioned-url.ts";
import { downloadWithLogin } from "./web.ts";

export function urlSource(spec: SourceOf<"url">): Source {
  const { admits, versions, resolve, moves } = versionedUrls("url", spec.url, spec);
  const names = spec.url.map(fileName);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated !== undefined) {
    throw new UsageError("bad-source", `two URLs both give a file named ${repeated}`, {
      hint: "Make them separate sources, each with its own `into`.",
    });
  }

  return {
    identity: { origin: spec.url.map(publicUrl).join(" ") },
    admits,
    versions,
    async fetch(locked, context) {
      const version = await resolve(locked, context);
      const tree = new Map<string, TreeFile>();
      const count = meter("packageBytes", "the download");
      for (const url of spec.url.map((template) => fillVersion(template, version))) {
        const name = fileName(url);
        const options = { plainHttp: spec.plainHttp, compressed: !/\.t?gz$/.test(name) };
        const data = await downloadWithLogin(mirrored(url, context.mirrors), options);
        count(data.length);
        if (data.length === 0) throw new KubegraftError("empty-source", `${publicUrl(url)} is an empty file`);
        if (!/\.(html?|md|xml|svg)$/.test(name)) assertNotWebPage(data, publicUrl(url));
        tree.set(name, { data, executable: false });
      }
      return { tree, resolved: { version }, moves };
    },
  };
}

function fileName(url: string): string {
  const last = decodeUrlPart(new URL(url).pathname).split("/").at(-1);
  const name = configuredPath("url", last);
  if (name !== "") return name;
  throw new UsageError("bad-source", `${publicUrl(url)} does not end in a file name`);
}
