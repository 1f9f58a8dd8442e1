import type { ControllerContext } from "../../kube/controller-context.ts";
import { Availability } from "./availability.ts";
import { startCertifications } from "./certifications/loop.ts";
import { ReadinessFleet } from "./fleet.ts";
import { Metrics } from "./metrics.ts";
import { startNodes } from "./nodes/loop.ts";
import { startPolicies } from "./policies/loop.ts";

/**
 * Three loops, each the only writer of its objects: a policy makes Certifications of its due nodes, a Certification
 * makes CheckRuns and judges them, and a node takes its result. All their state is in the API server.
 */
export async function startReadiness(context: ControllerContext): Promise<void> {
  const fleet = await ReadinessFleet.watch(context);
  const services = {
    context,
    fleet,
    availability: new Availability(context, fleet),
    metrics: new Metrics(context, fleet),
  };
  startNodes(services);
  startCertifications(services);
  startPolicies(services);
}
