import { Counter, Gauge } from "prom-client";
import type { GpuReadinessPolicy } from "../../api/gpu-readiness-policy.ts";
import { READINESS } from "../../api/node-readiness.ts";
import type { LoopContext } from "../../kube/context.ts";
import { unresolvedLinks } from "../rules/links.ts";
import type { ReadinessFleet } from "./fleet.ts";
import { countOf } from "./settings.ts";

/** The readiness metrics. Gauges are computed at each scrape, so the series of a deleted policy disappear with it. */
export class Metrics {
  readonly transitions: Counter<"policy" | "state">;
  readonly certifications: Counter<"policy" | "phase">;

  constructor({ metrics }: LoopContext, fleet: ReadinessFleet) {
    const registers = [metrics];
    this.transitions = new Counter({
      name: "kubegraft_gpu_node_transitions_total",
      help: "Times that a node was given a state.",
      labelNames: ["policy", "state"],
      registers,
    });
    this.certifications = new Counter({
      name: "kubegraft_gpu_certifications_total",
      help: "Certifications that have finished.",
      labelNames: ["policy", "phase"],
      registers,
    });

    new Gauge({
      name: "kubegraft_gpu_nodes",
      help: "The nodes in each state.",
      labelNames: ["policy", "state"],
      registers,
      collect() {
        this.reset();
        for (const { metadata, status } of fleet.policies.list())
          for (const state of READINESS) this.set({ policy: metadata.name, state }, status?.[state] ?? 0);
      },
    });
    const perPolicy = (name: string, help: string, read: (policy: GpuReadinessPolicy) => number | undefined): void => {
      new Gauge({
        name: `kubegraft_gpu_${name}`,
        help,
        labelNames: ["policy"],
        registers,
        collect() {
          this.reset();
          for (const policy of fleet.policies.list()) this.set({ policy: policy.metadata.name }, read(policy) ?? 0);
        },
      });
    };
    perPolicy("nodes_tainted", "The nodes that are kept out of service.", ({ status }) => status?.tainted);
    perPolicy(
      "nodes_quarantined",
      "The nodes that are kept out because they failed.",
      ({ status }) => status?.quarantined,
    );
    perPolicy("nodes_overdue", "The nodes whose certification is overdue.", ({ status }) => status?.overdue);
    perPolicy("quarantine_limit", "maxQuarantined, as a count.", ({ spec, status }) =>
      countOf(spec.maxQuarantined, status?.nodes ?? 0),
    );
    perPolicy("link_faults", "The link faults that stand.", ({ metadata }) => {
      const own = fleet.certifications.list().filter(({ spec }) => spec.policy === metadata.name);
      return own.flatMap((certification) => unresolvedLinks(certification, fleet.recordOf)).length;
    });
  }
}
