import { z } from "zod";
import { withRules } from "./fields.ts";

/** The one metric of the NCCL checks, in GB/s. */
export const BUS_BANDWIDTH = "busBandwidth";

export const NCCL_STATISTICS = ["largestSize", "atSize", "peak", "average"] as const;
export const CUSTOM_STATISTICS = ["last", "lowest", "peak", "median", "average"] as const;

export const metricName = z
  .string()
  .max(40)
  .regex(/^[a-zA-Z][a-zA-Z0-9_-]*$/, "must be a word, such as stepTime");

/** A message size in the notation of nccl-tests, where K, M and G are powers of 1024. */
export const byteSize = z
  .string()
  .max(16)
  .regex(/^[1-9][0-9]{0,11}[KMG]?$/, "must be a size, such as 512, 256M or 8G");

export const thresholdSchema = withRules(
  z.strictObject({
    metric: metricName
      .default(BUS_BANDWIDTH)
      .describe("What is judged: `busBandwidth` (GB/s) for NCCL, or one of `custom.metrics`."),
    statistic: z
      .enum([...new Set([...NCCL_STATISTICS, ...CUSTOM_STATISTICS])])
      .describe(
        "Which figure. NCCL: `largestSize`, `atSize`, `peak` or `average`. Custom: `last`, `lowest`, `peak`, `median` or `average`.",
      ),
    size: byteSize.optional().describe("The message size, for `atSize`."),
    min: z.number().optional().describe("The lowest value that passes."),
    max: z.number().optional().describe("The highest value that passes."),
    minPercentOfPeers: z
      .int()
      .min(1)
      .max(100)
      .optional()
      .describe("The lowest value that passes, in percent of the median of like runs. A Certification judges it."),
    maxPercentOfPeers: z
      .int()
      .min(100)
      .optional()
      .describe("The highest value that passes, in percent of the median of like runs. A Certification judges it."),
    gpuModel: z
      .string()
      .max(63)
      .regex(/[a-zA-Z0-9]/, "must name a model, such as H100")
      .optional()
      .describe("Applies only where the name of every GPU has these whole words, such as `H100` or `A100 SXM4`."),
    minNodes: z.int().min(1).optional().describe("Applies only to runs on at least this many nodes."),
    maxNodes: z.int().min(1).optional().describe("Applies only to runs on at most this many nodes."),
  }),
  {
    rule: "has(self.min) || has(self.max) || has(self.minPercentOfPeers) || has(self.maxPercentOfPeers)",
    message: "needs min, max, minPercentOfPeers or maxPercentOfPeers",
  },
  { rule: "(self.statistic == 'atSize') == has(self.size)", message: "atSize needs a size; the others take none" },
  { rule: "!has(self.min) || !has(self.max) || self.min <= self.max", message: "min is above max" },
  {
    rule: "!has(self.minNodes) || !has(self.maxNodes) || self.minNodes <= self.maxNodes",
    message: "minNodes is above maxNodes",
  },
);

export type Threshold = z.output<typeof thresholdSchema>;
