import type { Certification, CertificationStatus } from "../../../api/certification.ts";
import type { Check } from "../../../api/check.ts";
import { groupBy } from "../../../base/lists.ts";
import { compareText } from "../../../base/text.ts";
import type { Node } from "../../../kube/resources.ts";
import { isFinished } from "../../rules/finished.ts";
import { hardwareOf } from "../../rules/hardware.ts";
import { groupOf } from "../../rules/selection.ts";
import type { NodeObstacle } from "../obstacles.ts";
import type { ReadinessServices } from "../services.ts";
import type { CheckStrategy, Cohort, Participant } from "./cohort.ts";
import { Peers } from "./peers.ts";
import { belongsTo, roundOf, type TrimmedRun, WORKLOAD_LABEL, workloadOf } from "./run.ts";
import type { CertificationTerms } from "./terms.ts";

/** Two helpers are enough to prove a node bad. The third is a spare, in case one of them has gone bad itself. */
const HELPERS_PER_GROUP = 3;
/** A group without a good node is tested against two other groups. Each lends two helpers, which prove each other. */
const HELPERS_ELSEWHERE = 4;

/** Builds the cohorts of one check between two rounds: the nodes that are left, the free helpers and the results. */
export class CohortBuilder {
  /** The Certification's finished runs of every check, oldest round first. */
  private readonly runs: TrimmedRun[];

  constructor(
    private readonly services: ReadinessServices,
    private readonly certification: Certification,
    private readonly terms: CertificationTerms,
    private readonly check: Check,
  ) {
    this.runs = services.fleet.runs
      .list()
      .filter((run) => belongsTo(run, certification) && isFinished(run))
      .sort((a, b) => roundOf(a) - roundOf(b) || compareText(a.metadata.name, b.metadata.name));
  }

  /** Returns one cohort for each kind of hardware. */
  async cohorts({ nodes: members = [], round }: CertificationStatus, strategy: CheckStrategy): Promise<Cohort[]> {
    const { fleet } = this.services;
    const { isolation } = this.terms;
    const rounds = round?.check === this.check.name ? round.number : 0;
    const workload = workloadOf(this.check);
    const like = fleet.runs.list().filter(({ metadata }) => metadata.labels?.[WORKLOAD_LABEL] === workload);
    const peers = new Peers(this.check, like, (name) => groupOf(fleet.nodes.get(name), isolation));
    const results = this.runsOfCheck().flatMap((run) => peers.judge(run) ?? []);

    const subjects = members.flatMap(({ name, result }) => (result ? [] : (fleet.nodes.get(name) ?? [])));
    const taken = new Set(members.map(({ name }) => name));
    const cohorts: Cohort[] = [];
    for (const [hardware, pool] of groupBy(subjects, hardwareOf)) {
      const nodes = await Promise.all(pool.map((node) => this.participant(node, false)));
      const lendable = this.lendable(hardware, taken);
      const hasRun = ({ metadata }: Node): boolean => results.some((result) => result.nodes.includes(metadata.name));
      nodes.push(...(await Promise.all(lendable.filter(hasRun).map((node) => this.participant(node, true)))));

      const names = new Set(nodes.map(({ name }) => name));
      const cohort = {
        nodes,
        rounds,
        isolation,
        results: results.filter((each) => each.nodes.some((name) => names.has(name))),
      };
      if (strategy.wantsHelpers(cohort))
        await this.recruit(
          nodes,
          lendable.filter((node) => !hasRun(node)),
        );
      cohorts.push(cohort);
    }
    return cohorts;
  }

  private runsOfCheck(): TrimmedRun[] {
    return this.runs.filter(({ spec }) => spec.check.name === this.check.name);
  }

  /** Returns the possible helpers: the policy's passed nodes that are unchanged since their first run here. */
  private lendable(hardware: string, taken: ReadonlySet<string>): Node[] {
    const { fleet } = this.services;
    const { policy } = this.terms;
    const runs = this.runsOfCheck();
    return (policy ? fleet.nodesOf(policy) : []).filter((node) => {
      const { name } = node.metadata;
      const record = fleet.recordOf(name);
      if (taken.has(name) || record?.state !== "passed" || hardwareOf(node) !== hardware) return false;
      const first = runs.find(({ spec }) => spec.nodes.includes(name));
      // The extra second allows for `creationTimestamp` being rounded down.
      return !first || Date.parse(record.since) < Date.parse(first.metadata.creationTimestamp) + 1000;
    });
  }

  /** Adds idle helpers: some from each subject's own group, and some from elsewhere. */
  private async recruit(nodes: Participant[], candidates: readonly Node[]): Promise<void> {
    const own = new Set(nodes.flatMap(({ helper, group }) => (helper ? [] : group)));
    const idle = nodes.filter(({ helper, unavailable }) => helper && !unavailable);
    const hasRoom = (group: string): boolean => {
      const inGroup = idle.filter((helper) => helper.group === group).length;
      if (own.has(group)) return inGroup < HELPERS_PER_GROUP;
      return (
        inGroup < HELPERS_ELSEWHERE / 2 && idle.filter((helper) => !own.has(helper.group)).length < HELPERS_ELSEWHERE
      );
    };
    for (const node of candidates) {
      if (!hasRoom(groupOf(node, this.terms.isolation))) continue;
      const helper = await this.participant(node, true);
      if (helper.unavailable) continue;
      idle.push(helper);
      nodes.push(helper);
    }
  }

  private async participant(node: Node, helper: boolean): Promise<Participant> {
    const { name } = node.metadata;
    const record = this.services.fleet.recordOf(name);
    const obstacle = this.refusalBy(name) ?? (await this.obstacleFor(name, helper));
    return {
      name,
      group: groupOf(node, this.terms.isolation),
      helper,
      obstacle,
      unavailable: obstacle !== undefined,
      lastReason: new Map(record?.unmet).get(this.check.name),
      epoch: record?.epoch,
    };
  }

  private async obstacleFor(name: string, helper: boolean): Promise<NodeObstacle | undefined> {
    const { fleet, availability } = this.services;
    if (!helper) return availability.obstacleFor(name, this.terms.needsOf(name));
    if (fleet.isInUse(name, this.certification))
      return { reason: "NodeBusy", message: "Another Certification has it." };
    return availability.obstacleFor(name, { checks: this.terms.checks, despiteCordon: false }, this.terms.busyFor);
  }

  /** A node that was unavailable for an earlier run of this Certification gets no further runs. */
  private refusalBy(name: string): NodeObstacle | undefined {
    const { status } =
      this.runs.find(({ spec, status }) => {
        const refusing = status?.unavailableNodes?.length ? status.unavailableNodes : spec.nodes;
        return status?.verdict === "NotRun" && refusing.includes(name);
      }) ?? {};
    return status && { reason: status.reason ?? "NotRun", message: status.message ?? "" };
  }
}
