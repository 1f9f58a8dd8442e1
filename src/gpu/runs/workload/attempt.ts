import { hash } from "node:crypto";
import type { Check } from "../../../api/check.ts";
import type { CheckRun } from "../../../api/check-run.ts";
import { GROUP, MANAGED_BY } from "../../../api/names.ts";
import type { ObjectMeta, Stored } from "../../../api/resource.ts";
import { controlledBy } from "../../../kube/owners.ts";

/** The label holds the CheckRun's uid. The run's name may be too long for a label, so it goes in the annotation. */
export const RUN_LABEL = `${GROUP}/check-run`;
export const RUN_ANNOTATION = `${GROUP}/check-run-name`;
export const ATTEMPT_LABEL = `${GROUP}/attempt`;
export const ROLE_LABEL = `${GROUP}/role`;

/** A pod's role, which is also the name of its container. Workers hold the GPUs; a launcher drives them through MPI. */
export type Role = "worker" | "launcher";

/** One attempt at a CheckRun. The names of its objects are derived from the run, so each create is safe to repeat. */
export class RunAttempt {
  readonly check: Check;
  readonly nodes: readonly string[];
  readonly number: number;
  /** The name of the Service, Secret and MPI ConfigMap. With `-worker-1023` added, it still fits a host name. */
  readonly name: string;

  constructor(
    readonly run: CheckRun,
    number = run.status?.attempts ?? 1,
  ) {
    this.check = run.spec.check;
    this.nodes = run.spec.nodes;
    this.number = number;
    this.name = `${this.check.name}-${hash("sha256", run.metadata.uid).slice(0, 10)}-${number}`;
  }

  get gpusPerNode(): number {
    return this.run.status?.gpusPerNode ?? 0;
  }

  get usesMpi(): boolean {
    return isNccl(this.check) && this.nodes.length > 1;
  }

  get roles(): Role[] {
    return this.usesMpi ? ["worker", "launcher"] : ["worker"];
  }

  get labels(): Record<string, string> {
    return { ...MANAGED_BY, [RUN_LABEL]: this.run.metadata.uid, [ATTEMPT_LABEL]: String(this.number) };
  }

  nameOf(part: Role | "oversized"): string {
    return `${this.name}-${part}`;
  }

  /** A worker's name in the cluster's DNS. */
  address(index: number): string {
    return `${this.nameOf("worker")}-${index}.${this.name}`;
  }

  metadata(name: string, role?: Role): Partial<ObjectMeta> & { name: string } {
    return {
      name,
      labels: { ...this.labels, ...(role && { [ROLE_LABEL]: role }) },
      annotations: { [RUN_ANNOTATION]: this.run.metadata.name },
      ownerReferences: [controlledBy(this.run)],
    };
  }

  has({ metadata: { labels } }: Stored): boolean {
    return labels?.[RUN_LABEL] === this.run.metadata.uid && labels[ATTEMPT_LABEL] === String(this.number);
  }
}

export function roleOf({ metadata }: Stored): string | undefined {
  return metadata.labels?.[ROLE_LABEL];
}

export function isNccl({ type }: Check): boolean {
  return type.startsWith("nccl-");
}

/** Returns the check's collective as nccl-tests spells it, such as `all_reduce`. */
export function collectiveOf({ type }: Check): string {
  return type.replace("nccl-", "").replace("-", "_");
}

export function attemptOf({ metadata }: Stored): number {
  return Number(metadata.labels?.[ATTEMPT_LABEL]);
}
