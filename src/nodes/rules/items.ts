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

interface DeclaredFile extends FileItem {
  /** The item that declares the file, by its path or unit name. */
  readonly subject: { readonly kind: "file" | "unit"; readonly name: string };
}

/** Returns every file that the items write: the plain files, the unit files and their drop-ins. */
export function filesOf({ files, units }: NodeItems): DeclaredFile[] {
  return [
    ...files.map((file): DeclaredFile => ({ ...file, subject: { kind: "file", name: file.path } })),
    ...units.flatMap(({ name, content, dropIns }) => {
      const ofUnit = { path: `/etc/systemd/system/${name}`, mode: 0o644, subject: { kind: "unit", name } } as const;
      return [
        ...(content === undefined ? [] : [{ ...ofUnit, content }]),
        ...dropIns.map((each) => ({ ...ofUnit, path: `${ofUnit.path}.d/${each.name}`, content: each.content })),
      ];
    }),
  ];
}
