import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { ObjectMeta, Resource, Stored } from "../api/resource.ts";
import { ApiError, ignoring } from "./api-error.ts";
import type { Connection } from "./connection.ts";
import { pathOf, type Reference } from "./resources.ts";

const FIELD_MANAGER = "kubegraft";
const REQUEST_SECONDS = 30;
const PAGE_SIZE = 100;
const THROTTLED_TRIES = 3;

const PATCH_TYPES = {
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
} as const;

export interface KubeRequestOptions {
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: unknown;
  readonly contentType?: string;
  /** The time limit for the whole response, including its body. Default: 30. */
  readonly timeoutSeconds?: number;
}

export interface Selection {
  /** Default: all namespaces. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

export interface ListOptions<T> extends Selection {
  /** Drops the fields that no loop reads from each object as it arrives, to save memory. */
  readonly trim?: (object: T) => T;
}

export interface KubePatchOptions {
  /** Default: merge. */
  readonly type?: keyof typeof PATCH_TYPES;
  readonly subresource?: string;
}

/** An object to create. It lacks the metadata that the API server assigns. */
export type NewObject<T extends Stored> = Omit<T, keyof Stored> & {
  metadata: Partial<ObjectMeta> & { generateName?: string };
};

interface List<T> {
  readonly items: T[];
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

/**
 * A Kubernetes client that sends and returns plain JSON, because client-node's typed calls drop fields and never time
 * out. An error response is thrown as an `ApiError`.
 */
export class KubeClient {
  private readonly open = new Set<AbortController>();

  /** When `signal` aborts, open requests end and new ones fail. This is how a leader stops when it loses its Lease. */
  constructor(
    private readonly connection: Connection,
    private readonly signal?: AbortSignal,
  ) {
    signal?.addEventListener("abort", () => {
      for (const request of this.open) request.abort(signal.reason);
    });
  }

  get<T extends Stored>(resource: Resource<T>, reference: Reference): Promise<T | undefined> {
    return this.request<T>("GET", pathOf(resource, reference)).catch(ignoring("NotFound"));
  }

  async list<T extends Stored>(resource: Resource<T>, { trim, ...selection }: ListOptions<T> = {}): Promise<T[]> {
    const all: T[] = [];
    for await (const { items } of this.pages(resource, selection)) all.push(...(trim ? items.map(trim) : items));
    return all;
  }

  async *pages<T extends Stored>(
    resource: Resource<T>,
    { namespace, labelSelector, fieldSelector }: Selection,
  ): AsyncGenerator<List<T>> {
    const { apiVersion, kind } = resource;
    let next: string | undefined;
    do {
      const query = { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next };
      const page: List<T> = await this.request("GET", pathOf(resource, { namespace }), { query });
      // The items of a built-in list have no `apiVersion` or `kind`.
      for (const item of page.items) Object.assign(item, { apiVersion, kind });
      yield page;
      next = page.metadata.continue;
    } while (next);
  }

  create<T extends Stored>(resource: Resource<T>, object: NewObject<T>): Promise<T> {
    return this.write("POST", resource, pathOf(resource, { namespace: object.metadata.namespace }), object);
  }

  /** Fails with `Conflict` if the object changed since it was read. Never pass an object that a Store trimmed. */
  replace<T extends Stored>(resource: Resource<T>, object: T): Promise<T> {
    return this.write("PUT", resource, pathOf(resource, object.metadata), object);
  }

  /** Replaces the whole status. Refused with `Conflict` if the object has changed since it was read. */
  replaceStatus<T extends Stored>(resource: Resource<T>, object: T): Promise<T> {
    return this.write("PUT", resource, pathOf(resource, object.metadata, "status"), object);
  }

  /** A `metadata.resourceVersion` in the patch makes it conditional. */
  patch<T extends Stored>(
    resource: Resource<T>,
    reference: Reference,
    patch: object,
    { type = "merge", subresource }: KubePatchOptions = {},
  ): Promise<T> {
    return this.request("PATCH", pathOf(resource, reference, subresource), {
      query: { fieldManager: FIELD_MANAGER },
      body: patch,
      contentType: PATCH_TYPES[type],
    });
  }

  /** Deletes an object and its dependents. It does nothing if the object is gone, or its `uid` does not match. */
  async delete(resource: Resource, reference: Reference & { readonly uid?: string }): Promise<void> {
    const body = { propagationPolicy: "Background", preconditions: { uid: reference.uid } };
    await this.request("DELETE", pathOf(resource, reference), { body })
      .catch(ignoring("NotFound"))
      .catch(ignoring("Conflict"));
  }

  async request<T>(method: string, path: string, options: KubeRequestOptions = {}): Promise<T> {
    return JSON.parse(await text(await this.stream(method, path, options)));
  }

  /** Returns the response as a stream, for logs and watches. The caller must read it to the end or destroy it. */
  async stream(method: string, path: string, options: KubeRequestOptions = {}): Promise<IncomingMessage> {
    for (let tries = 1; ; tries++) {
      const response = await this.send(method, path, options);
      const status = response.statusCode ?? 0;
      if (status >= 200 && status < 300) return response;
      const error = new ApiError(status, await text(response));
      const wait = Number(response.headers["retry-after"]);
      // Retry only a 429 without causes, which is load shedding. A cause, such as a disruption budget, is an answer.
      if (status !== 429 || error.causes.length > 0 || !(wait >= 0) || tries === THROTTLED_TRIES) throw error;
      await sleep(Math.min(wait, 10) * 1000);
    }
  }

  private write<T>(method: string, { apiVersion, kind }: Resource, path: string, object: object): Promise<T> {
    return this.request(method, path, {
      query: { fieldManager: FIELD_MANAGER },
      body: { ...object, apiVersion, kind },
    });
  }

  private async send(method: string, path: string, options: KubeRequestOptions): Promise<IncomingMessage> {
    this.signal?.throwIfAborted();
    const { query = {}, contentType = "application/json", timeoutSeconds = REQUEST_SECONDS } = options;
    const search = new URLSearchParams();
    for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, String(value));
    const body = options.body === undefined ? undefined : JSON.stringify(options.body);

    const request = new AbortController();
    const late = (): void => request.abort(new Error(`${method} ${path} got no answer in ${timeoutSeconds} s`));
    const timer = setTimeout(late, timeoutSeconds * 1000).unref();
    const done = (): void => {
      clearTimeout(timer);
      this.open.delete(request);
    };
    this.open.add(request);
    try {
      const response = await this.connection.send({
        method,
        path: search.size > 0 ? `${path}?${search}` : path,
        headers: {
          accept: "application/json, */*",
          "user-agent": FIELD_MANAGER,
          ...(body !== undefined && { "content-type": contentType, "content-length": `${Buffer.byteLength(body)}` }),
        },
        body,
        signal: request.signal,
      });
      return response.on("close", done);
    } catch (error) {
      done();
      throw request.signal.reason ?? error;
    }
  }
}
