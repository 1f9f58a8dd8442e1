import type { ControllerContext } from "../../kube/controller-context.ts";
import type { Availability } from "./availability.ts";
import type { Fleet } from "./fleet.ts";
import type { Metrics } from "./metrics.ts";

/** What the loops share. */
export interface Parts {
  readonly context: ControllerContext;
  readonly fleet: Fleet;
  readonly availability: Availability;
  readonly metrics: Metrics;
}
