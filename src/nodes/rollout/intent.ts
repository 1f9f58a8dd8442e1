import type { EffectivePolicy } from "../../api/disruption-fields.ts";
import type { NodeConfig } from "../../api/node-config.ts";
import type { NodeDisruptionPolicy, RolloutSettings } from "../../api/node-disruption-policy.ts";
import type { Labels, Stored } from "../../api/resource.ts";
import { digestOf } from "../../base/digest.ts";
import { remember } from "../../base/parallel.ts";
import { compareText } from "../../base/text.ts";
import { selects } from "../../kube/selector.ts";
import type { ConfigConflict } from "../rules/conflicts.ts";
import { mergeConfigs } from "../rules/merge.ts";
import { poolOf, publishedPolicy, rolloutSettings, rulesFor } from "../rules/policy.ts";
import { problemsOf } from "../rules/validate.ts";

/** What is declared for one node. A plan counts only if the agent computed the same `revision` and `rules` digests. */
export interface NodeTarget {
  readonly configs: string[];
  readonly revision: string;
  readonly conflicts: readonly ConfigConflict[];
  readonly pool: string | undefined;
  /** A digest of the node's policy entries. It is absent while the policy's status is behind its spec. */
  readonly rules: string | undefined;
}

/** The NodeConfigs and the policy at one moment. Nodes with the same configs and pool share one `NodeTarget`. */
export class RolloutIntent {
  readonly configs: readonly NodeConfig[];
  readonly digest: string;
  /** When this controller first saw these specs. */
  readonly since: number = Date.now();
  readonly settings: RolloutSettings;
  readonly problems: readonly string[];
  readonly effective: EffectivePolicy | undefined;
  private readonly targets = new Map<string, NodeTarget>();
  /** A second cache, by label object: every grant looks at every node, and few nodes have changed since the last. */
  private readonly targetsByLabels = new WeakMap<Labels, NodeTarget>();

  constructor(configs: readonly NodeConfig[], policy: NodeDisruptionPolicy | undefined) {
    this.configs = configs.toSorted((a, b) => compareText(a.metadata.name, b.metadata.name));
    this.digest = intentDigestOf(configs, policy);
    this.settings = rolloutSettings(policy?.spec);
    this.problems = policy ? problemsOf(policy.spec) : [];
    this.effective = publishedPolicy(policy);
  }

  targetOf(labels: Labels = {}): NodeTarget {
    const target = this.targetsByLabels.get(labels) ?? this.findTarget(labels);
    this.targetsByLabels.set(labels, target);
    return target;
  }

  private findTarget(labels: Labels): NodeTarget {
    const selected = this.configs.filter(({ spec }) => selects(spec.nodeSelector, labels));
    const configs = selected.map(({ metadata }) => metadata.name);
    const pool = this.effective && poolOf(this.effective, labels);
    return remember(this.targets, JSON.stringify([configs, pool]), () => {
      const { revision, conflicts } = mergeConfigs(selected);
      return { configs, revision, conflicts, pool, rules: this.effective && digestOf(rulesFor(this.effective, pool)) };
    });
  }
}

/** Returns a digest that changes with any spec, and with the policy that agents read from the status. */
export function intentDigestOf(configs: readonly NodeConfig[], policy: NodeDisruptionPolicy | undefined): string {
  const version = ({ metadata }: Stored): string => `${metadata.uid}/${metadata.generation}`;
  return digestOf([configs.map(version).sort(), policy && version(policy), publishedPolicy(policy)]);
}
