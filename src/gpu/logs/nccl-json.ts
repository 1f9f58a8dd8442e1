import { z } from "zod";
import { namedCollective } from "./nccl-collective.ts";
import type { NcclHalf } from "./nccl-rows.ts";
import type { NcclRun } from "./nccl-run.ts";

export const NCCL_JSON = /"nccl_version" ?:|"out_of_place" ?:/;

const figure = z.union([z.number(), z.literal("nan").transform(() => 0)]);
/** nccl-tests writes booleans as strings. */
const okay = z.union([z.string(), z.boolean()]).transform(String);

const half = z
  .object({
    time: figure.optional(),
    cpu_time: figure.optional(),
    alg_bw: figure,
    bus_bw: figure,
    nwrong: z.number().nullable(),
  })
  .transform(
    (read): NcclHalf => ({
      timeUs: read.time ?? read.cpu_time ?? 0,
      algbw: read.alg_bw,
      busbw: read.bus_bw,
      wrong: read.nwrong,
    }),
  );

/** The file also holds the whole environment, which is never read. */
const output = z.object({
  args: z.array(z.string()).default([]),
  config: z.object({
    devices: z.array(z.object({ rank: z.number(), hostname: z.string(), device_info: z.string() })).default([]),
  }),
  results: z.array(
    z.object({
      size: z.number(),
      count: z.number(),
      type: z.string(),
      redop: z.string(),
      root: z.union([z.number(), z.string().transform(Number)]),
      out_of_place: half,
      in_place: half,
    }),
  ),
  out_of_bounds: z.object({ count: z.number(), okay }).optional(),
  average_bus_bandwidth: z.object({ bandwidth: figure.optional(), okay }).optional(),
});

/** Reads the JSON that nccl-tests writes with `-J`. Returns `undefined` for JSON of another shape. */
export function readNcclJson(documents: readonly unknown[]): NcclRun | undefined {
  const { data } = output.safeParse(documents[0]);
  if (!data) return undefined;
  const { out_of_bounds: bounds, average_bus_bandwidth: average } = data;
  return {
    named: namedCollective(data.args[0] ?? ""),
    headers: documents.length,
    devices: data.config.devices.map(({ rank, hostname, device_info }) => ({
      rank,
      host: hostname,
      product: device_info.trim(),
    })),
    rows: data.results.map(({ size, out_of_place, in_place, ...lead }) => ({
      sizeBytes: size,
      ...lead,
      outOfPlace: out_of_place,
      inPlace: in_place,
    })),
    largestBegun: 0,
    footers: bounds ? [{ outOfBounds: bounds.count, ok: bounds.okay === "true" }] : [],
    average: average?.bandwidth,
    belowOwnMinimum: average?.okay === "false",
    concluded: average !== undefined,
  };
}
