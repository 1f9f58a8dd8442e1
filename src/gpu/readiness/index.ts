import type { ControllerContext } from "../../kube/controller-context.ts";
import { Availability } from "./availability.ts";
import { startCertifications } from "./certifications/loop.ts";
import { ReadinessFleet } from "./fleet.ts";
import { Metrics } from "./metrics.ts";
import { startNodes } from "./nodes/loop.ts";
import { startPolicies } from "./policies/loop.ts";

/**
 * Starts three loops, each the only writer of its objects. The policy loop creates Certifications for nodes that are
 * due. The Certification loop creates CheckRuns and judges them. The node loop copies each result to its Node. All
 * their state is in the API server.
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
