import type { z } from "zod";
import { GROUP } from "./names.ts";
import type { Resource, Stored } from "./resource.ts";

/** A CEL rule that the API server enforces. */
export interface CelRule {
  readonly rule: string;
  readonly message: string;
}

/** A column of `kubectl get`. */
export interface Column {
  readonly name: string;
  readonly type: "string" | "integer" | "number" | "boolean" | "date";
  readonly jsonPath: string;
  /** With priority 1, the column appears only under `-o wide`. */
  readonly priority?: number;
}

export interface Version<Spec extends z.ZodType = z.ZodType, Status extends z.ZodType = z.ZodType> {
  readonly name: string;
  readonly spec: Spec;
  readonly status: Status;
  /** Default: true. */
  readonly served?: boolean;
  /** Rules on the whole object, which can see `metadata.name`. */
  readonly rules?: readonly CelRule[];
  /** The columns of `kubectl get`. An Age column is added after them. */
  readonly columns?: readonly Column[];
}

export interface KindDefinition<Spec extends z.ZodType, Status extends z.ZodType> {
  readonly kind: string;
  readonly plural: string;
  readonly shortNames?: readonly string[];
  readonly namespaced: boolean;
  readonly description: string;
  /** The version that the runtime and the constructs use. */
  readonly version: Version<Spec, Status>;
  /** Other versions. There is no webhook: conversion only changes `apiVersion` and drops unknown fields. */
  readonly otherVersions?: readonly Version[];
  /** The version that new writes are stored as. Default: that of `version`. */
  readonly storedVersion?: string;
}

/** An object of one of our kinds as the API server returns it, with the defaults filled in. */
export interface CustomObject<Spec, Status> extends Stored {
  spec: Spec;
  status?: Status;
}

export type Kind<Spec extends z.ZodType = z.ZodType, Status extends z.ZodType = z.ZodType> = KindDefinition<
  Spec,
  Status
> &
  Resource<CustomObject<z.output<Spec>, z.output<Status>>>;

/** A spec as users write it, with no need for the fields that have defaults. */
export type SpecOf<K extends Kind> = z.input<K["version"]["spec"]>;

/** Defines a kind. Its TypeScript types, CRD, cdk8s construct and reference page all derive from this definition. */
export function defineKind<Spec extends z.ZodType, Status extends z.ZodType>(
  definition: KindDefinition<Spec, Status>,
): Kind<Spec, Status> {
  return { ...definition, apiVersion: `${GROUP}/${definition.version.name}` };
}
