// What a node should have, in one normal form: plain JSON, with every list but the kernel's sorted.

export interface FileItem {
  readonly path: string;
  readonly content: string;
  readonly mode: number;
}

export interface UnitItem {
  readonly name: string;
  readonly content?: string;
  readonly enabled?: boolean;
  readonly dropIns: readonly { readonly name: string; readonly content: string }[];
}

export interface UserKeys {
  readonly user: string;
  readonly keys: readonly string[];
}

export interface NodeItems {
  readonly files: readonly FileItem[];
  readonly units: readonly UnitItem[];
  readonly sshKeys: readonly UserKeys[];
  readonly kernelArguments: readonly string[];
}

/** Returns the path of a unit's file. Its drop-ins go in a folder at this path plus `.d`. */
export function unitPath(name: string): string {
  return `/etc/systemd/system/${name}`;
}
