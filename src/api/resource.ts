export type Labels = Readonly<Record<string, string>>;

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

/** An object's metadata as the API server returns it. */
export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
}

/** An object that was read from the API server, so it has a uid and a resource version. */
export interface Stored {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** Where the API server keeps objects of type `T`. */
export interface Resource<T extends Stored = Stored> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** This field is never set. It exists only to carry the type `T`. */
  readonly _object?: T;
}

export type ObjectOf<R extends Resource> = NonNullable<R["_object"]>;
