import { z } from "zod";
import { withRules } from "./fields.ts";

const labelValue = z.string().max(63);

const requirement = withRules(
  z.strictObject({
    key: z.string().min(1).max(317).describe("The label."),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]).describe("How the label relates to `values`."),
    values: z.array(labelValue).max(1024).optional().describe("For `In` and `NotIn`."),
  }),
  {
    rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    message: "In and NotIn need values; Exists and DoesNotExist take none",
  },
);

/** Kubernetes' label selector. An empty one selects everything. */
export const labelSelector = z.strictObject({
  matchLabels: z.record(z.string(), labelValue).optional().describe("Labels that must have these values."),
  matchExpressions: z.array(requirement).max(32).optional().describe("Requirements that must all hold."),
});

export type LabelSelector = z.output<typeof labelSelector>;
