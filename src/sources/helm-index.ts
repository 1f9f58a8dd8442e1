import { z } from "zod";
import { assertNotWebPage } from "../system/http/request.ts";
import { readData } from "./remote-data.ts";

const indexSchema = z.object({ entries: z.record(z.string(), z.array(z.unknown()).catch([])).nullable() });
const entrySchema = z
  .object({ version: z.string(), urls: z.tuple([z.string()], z.unknown()), digest: z.string().catch("") })
  .transform(({ version, urls: [url], digest }) => {
    const hex = digest.toLowerCase().replace(/^sha256:/, "");
    return { version, url, digest: ["", "null", "~"].includes(hex) ? undefined : `sha256:${hex}` };
  });

export type IndexEntry = z.output<typeof entrySchema>;
/** The published versions of each chart in a repository, by the chart's name. */
export type ChartIndex = ReadonlyMap<string, readonly IndexEntry[]>;

/** Parses `index.yaml`, keeping only the fields that a fetch needs. Like Helm, it skips unusable entries. */
export function parseIndex(data: Buffer, origin: string): ChartIndex {
  assertNotWebPage(data, origin);
  const { entries } = readData(data, indexSchema, origin);
  const usable = (entry: unknown): IndexEntry | [] => entrySchema.safeParse(entry).data ?? [];
  return new Map(Object.entries(entries ?? {}).map(([chart, versions]) => [chart, versions.flatMap(usable)]));
}
