// What passes between kubegraft and the process that runs the user's cdk8s app. It goes through pipes, as it may hold
// secrets, and in V8's format, as JSON has no 64-bit integers.

import { deserialize, serialize } from "node:v8";
import type { KubeObject } from "../objects/object.ts";

/** Set when kubegraft runs the app, and has put an `AppInput` on its standard input. */
export const DRIVEN = "KUBEGRAFT_APP";

export interface AppPackage {
  readonly name: string;
  readonly namespace: string;
  readonly objects: KubeObject[];
}

export interface GivenPackage extends AppPackage {
  /** It failed to render. It can be read as it last stood, and edits to it are skipped. */
  readonly frozen: boolean;
  /** The identities of Secrets that are encrypted or left out. The values given here are not the cluster's. */
  readonly hidden: readonly string[];
}

export interface AppInput {
  readonly cluster: string;
  /** Every package of `kubegraft.yaml`, in this cluster or not. */
  readonly declared: readonly string[];
  readonly packages: readonly GivenPackage[];
}

export interface AppChart extends AppPackage {
  readonly own: boolean;
  readonly dependsOn: readonly string[];
}

export interface AppFailure {
  readonly message: string;
  readonly place: string | undefined;
  /** The package that was being looked up or edited. */
  readonly package: string | undefined;
}

export type AppOutput = { readonly charts: readonly AppChart[] } | { readonly failure: AppFailure };

const MESSAGE = /\n@kubegraft:([\w+/=]*)\n/g;

/** One line, which can be told from whatever else the app prints. */
export function encodeMessage(message: AppInput | AppOutput): string {
  return `\n@kubegraft:${serialize(message).toString("base64")}\n`;
}

/** The last message in a stream, and the text around the messages. */
export function decodeMessage<T extends AppInput | AppOutput>(
  stream: string,
): { message: T | undefined; text: string } {
  const encoded = [...stream.matchAll(MESSAGE)].at(-1)?.[1];
  return {
    message: encoded === undefined ? undefined : (deserialize(Buffer.from(encoded, "base64")) as T),
    text: stream.replace(MESSAGE, ""),
  };
}
