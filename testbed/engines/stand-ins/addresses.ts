import type { Pod } from "../../../src/kube/resources.ts";
import type { StandIn } from "./world.ts";

const MANAGER = "stand-in-addresses";

/** The address is reserved for documentation, and nothing calls it. */
const ADDRESSED = { status: { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } } };

export const addressLoadBalancers: StandIn = (world) =>
  world.services
    .list()
    .filter(({ spec, status }) => spec?.type === "LoadBalancer" && !status?.loadBalancer?.ingress)
    .map((service) => world.patch(MANAGER, world.services.resource, service, ADDRESSED, "status"));

/** Gives each Ingress an address, but only while an ingress controller is ready. */
export const addressIngresses: StandIn = (world) => {
  const waiting = world.ingresses.list().filter(({ status }) => !status?.loadBalancer?.ingress);
  if (waiting.length === 0 || !world.readyPods().some(isIngressController)) return [];
  return waiting.map((ingress) => world.patch(MANAGER, world.ingresses.resource, ingress, ADDRESSED, "status"));
};

function isIngressController({ metadata: { labels = {} }, spec }: Pod): boolean {
  const labelled = labels["app.kubernetes.io/name"] === "ingress-nginx" || labels["stand-in"] === "ingress";
  // The hook Jobs of ingress-nginx have the same label.
  return labelled && spec?.restartPolicy === "Always";
}
