import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { join } from "node:path";

/** One finished request by a ServiceAccount, as the API server recorded it. */
export interface AuditedRequest {
  /** The ServiceAccount's name. */
  readonly account: string;
  readonly verb: string;
  /** The resource, with any subresource, such as `nodes` or `nodes/status`. */
  readonly resource: string;
  /** The core group is the empty string. */
  readonly group: string;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  readonly uri: string;
  readonly status: number;
  /** The API server's message, if it refused the request. */
  readonly message: string | undefined;
}

interface AuditEvent {
  readonly verb: string;
  readonly requestURI: string;
  readonly user: { readonly username: string };
  readonly objectRef?: {
    readonly apiGroup?: string;
    readonly resource: string;
    readonly subresource?: string;
    readonly namespace?: string;
    readonly name?: string;
  };
  readonly responseStatus?: { readonly code: number; readonly message?: string };
}

const LOG = "audit.log";
const WRITES = ["create", "update", "patch", "delete", "deletecollection"];

export const AUDIT_FLAGS = ["--audit-policy-file=audit.json", `--audit-log-path=${LOG}`, "--audit-log-maxsize=100000"];
export const AUDIT_FILES = {
  [LOG]: "",
  "audit.json": JSON.stringify({
    apiVersion: "audit.k8s.io/v1",
    kind: "Policy",
    omitStages: ["RequestReceived", "ResponseStarted"],
    rules: [{ level: "Metadata", userGroups: ["system:serviceaccounts"] }],
  }),
};

/** Reads the API server's audit log. Every list is oldest first, and only ever grows. */
export class Audit {
  readonly #path: string;
  readonly #requests: AuditedRequest[] = [];
  #offset = 0;

  constructor(folder: string) {
    this.#path = join(folder, LOG);
  }

  requests(account?: string): AuditedRequest[] {
    for (const line of this.#newLines()) this.#requests.push(requestOf(JSON.parse(line)));
    return this.#requests.filter((request) => account === undefined || request.account === account);
  }

  /** Returns the write requests, including those that the API server refused. */
  writes(account?: string): AuditedRequest[] {
    return this.requests(account).filter(({ verb }) => WRITES.includes(verb));
  }

  forbidden(account?: string): AuditedRequest[] {
    return this.requests(account).filter(({ status }) => status === 403);
  }

  #newLines(): string[] {
    const file = openSync(this.#path, "r");
    const added = Buffer.alloc(fstatSync(file).size - this.#offset);
    readSync(file, added, { position: this.#offset });
    closeSync(file);
    const whole = added.subarray(0, added.lastIndexOf("\n") + 1);
    this.#offset += whole.length;
    return whole.toString().split("\n").slice(0, -1);
  }
}

function requestOf({ user, verb, objectRef, requestURI, responseStatus }: AuditEvent): AuditedRequest {
  return {
    account: user.username.slice(user.username.lastIndexOf(":") + 1),
    verb,
    resource: [objectRef?.resource, objectRef?.subresource].filter(Boolean).join("/"),
    group: objectRef?.apiGroup ?? "",
    namespace: objectRef?.namespace,
    name: objectRef?.name,
    uri: requestURI,
    status: responseStatus?.code ?? 0,
    message: responseStatus?.message,
  };
}
