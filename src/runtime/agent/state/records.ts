import { mergeConfigs } from "../../../api/nodes/merge.ts";
import { KubegraftError, messageOf } from "../../../project/errors.ts";
import type { Disk, Entry } from "../host/disk.ts";
import { type Applied, FORMAT_VERSION, type Snapshot, type State, stateFormat } from "./format.ts";
import { digestsOf, sha256 } from "./snapshot.ts";

export const STATE_FOLDER = "/var/lib/kubegraft";
const STATE_FILE = `${STATE_FOLDER}/state.json`;
const CONTENTS = `${STATE_FOLDER}/contents`;

const NOTHING: Applied = {
  revision: mergeConfigs([]).revision,
  files: [],
  folders: [],
  units: [],
  sshKeys: [],
  kernel: null,
  sources: [],
};

/** The agent's memory on the node. The journal is part of the state, so one rename moves from one step to the next. */
export class Records {
  readonly #disk: Disk;

  constructor(disk: Disk) {
    this.#disk = disk;
  }

  load(): State {
    const text = this.#disk.data(STATE_FILE)?.toString();
    return text === undefined ? { formatVersion: FORMAT_VERSION, applied: NOTHING } : parseState(text);
  }

  /** `contents` holds, by digest, the files that the state names for the first time. */
  save(state: State, contents: ReadonlyMap<string, Buffer> = new Map()): void {
    const needed = neededContents(state);
    for (const folder of this.#disk.locate(`${CONTENTS}/-`).missing) this.#disk.makeFolder(folder, 0o700);
    for (const [digest, data] of contents)
      if (needed.has(digest) && !this.#disk.data(`${CONTENTS}/${digest}`)?.equals(data))
        this.#disk.write(`${CONTENTS}/${digest}`, { data, mode: 0o600 });
    this.#disk.write(STATE_FILE, { data: Buffer.from(`${JSON.stringify(state, null, 2)}\n`), mode: 0o600 });
  }

  /** Removes the copies that `state`, which is the saved one, no longer names. Some are old secrets. */
  tidy(state: State): void {
    // With no state file, whatever is here may be all that remains of the originals.
    if (!this.#disk.stat(STATE_FILE)) return;
    const needed = neededContents(state);
    for (const name of this.#disk.list(CONTENTS)) if (!needed.has(name)) this.#disk.remove(`${CONTENTS}/${name}`);
  }

  /** What `snapshot` saw at `path`. */
  entryOf(snapshot: Snapshot, path: string): Entry | undefined {
    if (!snapshot || "link" in snapshot) return snapshot ?? undefined;
    return { data: this.contentOf(snapshot.digest, path), mode: snapshot.mode, owner: snapshot.owner };
  }

  contentOf(digest: string, path: string): Buffer {
    const data = this.#disk.data(`${CONTENTS}/${digest}`);
    if (data && sha256(data) === digest) return data;
    throw new KubegraftError("damaged-state", `the agent's copy of ${path} is missing or damaged`, {
      hint: `Put that content back as ${CONTENTS}/${digest}.`,
    });
  }
}

function neededContents({ applied, journal }: State): Set<string> {
  return new Set([
    ...[...applied.files, ...(journal?.next.files ?? [])].flatMap(({ value, original }) => digestsOf(value, original)),
    ...(journal?.edits ?? []).flatMap((edit) => (edit.type === "file" ? digestsOf(edit.before, edit.after) : [])),
  ]);
}

function parseState(text: string): State {
  let json: { formatVersion?: unknown } | null;
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw damaged(messageOf(error));
  }
  const version = json?.formatVersion;
  if (typeof version === "number" && version > FORMAT_VERSION)
    throw new KubegraftError("newer-state", `${STATE_FILE} has format ${version}; this agent reads ${FORMAT_VERSION}`, {
      hint: "Run the newer agent that wrote it.",
    });
  const { data, error } = stateFormat.safeParse(json);
  if (error) throw damaged(`${error.issues[0]?.path.join(".") || "its top level"}: ${error.issues[0]?.message}`);
  return data;
}

function damaged(cause: string): KubegraftError {
  return new KubegraftError("damaged-state", `${STATE_FILE} is damaged (${cause})`, {
    hint: `Repair it, or move ${STATE_FOLDER} away to take the disk as it stands for the original.`,
  });
}
