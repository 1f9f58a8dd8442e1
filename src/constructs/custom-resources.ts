import { ApiObject, type ApiObjectMetadata } from "cdk8s";
import type { Construct } from "constructs";
import type * as certification from "../api/certification.ts";
import type * as checkRun from "../api/check-run.ts";
import type * as readinessPolicy from "../api/gpu-readiness-policy.ts";
import type { Kind, SpecOf } from "../api/kind.ts";
import type * as nodeConfig from "../api/node-config.ts";
import type * as disruptionPolicy from "../api/node-disruption-policy.ts";
import { loadSchemas } from "./load-schemas.ts";

export type GpuReadinessPolicySpec = SpecOf<typeof readinessPolicy.GpuReadinessPolicy>;
export type CertificationSpec = SpecOf<typeof certification.Certification>;
export type CheckRunSpec = SpecOf<typeof checkRun.CheckRun>;
export type NodeConfigSpec = SpecOf<typeof nodeConfig.NodeConfig>;
export type NodeDisruptionPolicySpec = SpecOf<typeof disruptionPolicy.NodeDisruptionPolicy>;
/** An item of `checks`. */
export type GpuCheck = CheckRunSpec["check"];

export interface CustomResourceProps<Spec> {
  /** @default - named by the construct's id, so that moving the construct replaces nothing */
  readonly metadata?: ApiObjectMetadata;
  readonly spec: Spec;
}

/** An object of one of the runtime's kinds. Its defaults are left to the API server, so they follow the CRD. */
abstract class CustomResource<Spec> extends ApiObject {
  private readonly definition: Kind;

  protected constructor(scope: Construct, id: string, kind: string, { metadata, spec }: CustomResourceProps<Spec>) {
    const definition = loadSchemas().kindNamed(kind);
    super(scope, id, { apiVersion: definition.apiVersion, kind, metadata: { name: id, ...metadata }, spec });
    this.definition = definition;
    // Validate in the constructor, so that the error has the caller's line. tsx runs the app without checking types.
    const faults = loadSchemas().faultsOf(definition, this.toJson());
    if (faults.length > 0) throw new Error(`${kind} ${this.name} is not valid: ${faults.join("; ")}`);
  }

  // biome-ignore lint/suspicious/noExplicitAny: as cdk8s declares it
  override toJson(): any {
    const object = super.toJson();
    // cdk8s gives the chart's namespace to every object.
    if (!this.definition.namespaced) delete object.metadata.namespace;
    return object;
  }
}

/** Which GPU nodes must pass which checks, how often, and what happens to one that fails. */
export class GpuReadinessPolicy extends CustomResource<GpuReadinessPolicySpec> {
  constructor(scope: Construct, id: string, props: CustomResourceProps<GpuReadinessPolicySpec>) {
    super(scope, id, "GpuReadinessPolicy", props);
  }
}

/** One pass of checks over a set of GPU nodes. */
export class Certification extends CustomResource<CertificationSpec> {
  constructor(scope: Construct, id: string, props: CustomResourceProps<CertificationSpec>) {
    super(scope, id, "Certification", props);
  }
}

/** One check on one group of nodes. */
export class CheckRun extends CustomResource<CheckRunSpec> {
  constructor(scope: Construct, id: string, props: CustomResourceProps<CheckRunSpec>) {
    super(scope, id, "CheckRun", props);
  }
}

/** Files, systemd units, SSH keys and kernel arguments for some nodes. Writing one is root on those nodes. */
export class NodeConfig extends CustomResource<NodeConfigSpec> {
  constructor(scope: Construct, id: string, props: CustomResourceProps<NodeConfigSpec>) {
    super(scope, id, "NodeConfig", props);
  }
}

/** The disruption that each change to a node needs. A cluster has one, which is named `cluster` whatever its id. */
export class NodeDisruptionPolicy extends CustomResource<NodeDisruptionPolicySpec> {
  constructor(
    scope: Construct,
    id: string,
    props: CustomResourceProps<NodeDisruptionPolicySpec> & { readonly metadata?: { readonly name?: "cluster" } },
  ) {
    const metadata = { name: loadSchemas().POLICY_NAME, ...props.metadata };
    super(scope, id, "NodeDisruptionPolicy", { ...props, metadata });
  }
}
