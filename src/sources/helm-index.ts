import { z } from "zod";
import { assertNotWebPage } from "../system/http/request.ts";
import { readData } from "./remote-data.ts";

export interface IndexEntry {
  readonly version: string;
  readonly url: string;
  /** The digest that the index publishes, including the `sha256:` prefix. */
  readonly digest: string | undefined;
}

/** The published versions of each chart in a repository, by the chart's name. */
export type ChartIndex = ReadonlyMap<string, readonly IndexEntry[]>;

const indexSchema = z.object({ entries: z.record(z.string(), z.array(z.unknown()).catch([])).nullable() });
const entrySchema = z.object({
  version: z.string(),
  urls: z.tuple([z.string()], z.unknown()),
  digest: z.string().catch(""),
});

/** Parses `index.yaml`, keeping only the fields that a fetch needs. Like Helm, it skips unusable entries. */
export function parseIndex(data: Buffer, origin: string): ChartIndex {
  assertNotWebPage(data, origin);
  const { entries } = readData(data, indexSchema, origin);
  return new Map(Object.entries(entries ?? {}).map(([chart, versions]) => [chart, versions.flatMap(usable)]));
}

function usable(value: unknown): IndexEntry[] {
  const entry = entrySchema.safeParse(value).data;
  if (entry === undefined) return [];
  const hex = entry.digest.toLowerCase().replace(/^sha256:/, "");
  const digest = ["", "null", "~"].includes(hex) ? undefined : `sha256:${hex}`;
  return [{ version: entry.version, url: entry.urls[0], digest }];
}
