// The settings that only one type of check has.

import { z } from "zod";
import { duration, keyedBy, objectName } from "./fields.ts";
import { byteSize, metricName } from "./threshold.ts";

const path = z.string().min(1).max(1024);
const pattern = z.string().min(1).max(1024);

export const dcgmSettings = z.strictObject({
  level: z.int().min(1).max(4).default(2).describe("From 1, which takes seconds, to 4, which takes hours."),
  hostEngine: z
    .string()
    .min(1)
    .max(260)
    .optional()
    .describe("The host and port of a host engine on the pod's own node. Default: the pod starts one."),
});

export const ncclSettings = z.strictObject({
  binary: path
    .optional()
    .describe("The test program. Default: `/opt/nccl-tests/build/all_reduce_perf`, and likewise for the others."),
  minBytes: byteSize.default("8").describe("The first message size. Each next one is twice the last."),
  maxBytes: byteSize.default("8G").describe("The last message size."),
  iterations: z.int().min(1).default(20).describe("Timed operations at each size."),
  cycles: z.int().min(1).max(100).default(1).describe("Passes over all sizes, to catch a fault that comes and goes."),
});

export const mpiSettings = z.strictObject({
  mpirun: path.default("mpirun").describe("Open MPI's launcher: a path, or a name on the image's PATH."),
  sshd: path.default("/usr/sbin/sshd").describe("The absolute path of the ssh server."),
  sshPort: z.int().min(1).max(65535).default(2222).describe("Where the workers listen."),
  interface: z
    .string()
    .max(128)
    .regex(/^[A-Za-z0-9_.,-]+$/, "must be interface names, such as eth0")
    .optional()
    .describe("The interface on which MPI and NCCL meet. Default: `eth0`, or their own choice with `hostNetwork`."),
  mca: z
    .record(z.string(), z.string().max(1024))
    .meta({ maxProperties: 64 })
    .optional()
    .describe("MCA parameters. Each replaces ours of the same name; an empty value drops ours."),
  options: z.array(z.string().max(1024)).max(64).optional().describe("More arguments for mpirun."),
});

const metric = z.strictObject({
  name: metricName.describe("What thresholds and measurements call it."),
  pattern: pattern.describe("An RE2 expression, tried on each line. Its first group is the number."),
  unit: z.string().max(32).optional().describe("Shown beside the value."),
});

const checkpoint = z.strictObject({
  claimName: objectName.describe("A PersistentVolumeClaim in the runtime's namespace. Each run gets a folder in it."),
  mountPath: path.default("/checkpoint").describe("Where that folder is mounted."),
  pattern: pattern
    .optional()
    .describe("An RE2 expression for the line that says a checkpoint was saved. Without that line, no restart."),
  maxRestarts: z.int().min(0).max(100).default(3).describe("How often a failed or stalled workload is restarted."),
});

export const customSettings = z.strictObject({
  metrics: keyedBy(z.array(metric).max(16), "name")
    .optional()
    .describe("Numbers read from the log of the first worker. One that never appears fails the run."),
  progressPattern: pattern
    .optional()
    .describe("An RE2 expression for the lines that count against `stallTimeout`. Default: any output."),
  startupTime: duration.optional().describe("How long after its start the workload cannot be called stalled."),
  checkpoint: checkpoint.optional().describe("Restarts the workload from a volume after a failure."),
});

export type Metric = z.output<typeof metric>;
