import { once } from "node:events";
import { join, relative, resolve, sep } from "node:path";
import { type FSWatcher, watch } from "chokidar";
import { messageOf } from "../base/errors.ts";
import type { Notify } from "../base/notice.ts";
import { treeDigest } from "../base/tree.ts";
import { isInside, readTree } from "./files.ts";

/** The pause that ends a batch. chokidar drops a file's further events for 50 ms, so this must be longer. */
const QUIET_MS = 75;
/** What editors write beside a file while they save it. */
const SCRATCH = /(^|\/)(\.#[^/]+|#[^/]+#|[^/]+(~|\.sw[a-px]|\.tmp|___jb_(tmp|old)___)|4913|\.DS_Store)$/;

/** Watches files, and gathers saves into batches. Paths are relative to the root, with `/`. */
export class Watcher {
  readonly #root: string;
  readonly #files: FSWatcher;
  readonly #watched = new Set<string>();
  readonly #saved = new Set<string>();
  /** The digest of each folder that kubegraft itself wrote, or `undefined` while it is still writing. */
  readonly #written = new Map<string, string | undefined>();
  #timer: NodeJS.Timeout | undefined;
  #batch = new AbortController();

  static async start(root: string, paths: readonly string[], notify: Notify): Promise<Watcher> {
    const watcher = new Watcher(root, paths, notify);
    await once(watcher.#files, "ready");
    return watcher;
  }

  private constructor(root: string, paths: readonly string[], notify: Notify) {
    this.#root = root;
    for (const path of paths) this.#watched.add(resolve(root, path));
    // The whole root is watched and filtered, so that a path is also seen when it is made later, or replaced whole.
    const outside = [...this.#watched].filter((path) => !isInside(root, path));
    this.#files = watch([root, ...outside], {
      ignoreInitial: true,
      atomic: false,
      ignored: (path) => !this.#leadsToWatched(path),
    })
      .on("all", (event, path) => event.endsWith("Dir") || this.#note(relative(root, path).replaceAll(sep, "/")))
      .on("error", (error) => notify({ level: "warning", message: `a save may go unseen: ${messageOf(error)}` }));
  }

  /** Watches more paths. A new path counts as saved, since it may have changed before its watch began. */
  add(paths: readonly string[]): void {
    for (const path of paths.map((each) => resolve(this.#root, each))) {
      if (!this.#leadsToWatched(path)) this.#files.add(path);
      this.#watched.add(path);
    }
  }

  /** A signal that aborts as soon as `next` has a batch to return. */
  get outdated(): AbortSignal {
    return this.#batch.signal;
  }

  /** Waits for a pause in the saving, and returns every path that was saved since the last call. */
  async next(): Promise<string[]> {
    if (!this.outdated.aborted) await once(this.outdated, "abort");
    this.#batch = new AbortController();
    const saved = [...this.#saved].sort();
    this.#saved.clear();
    return saved;
  }

  /** Runs `work`, and does not count what it writes to these folders as a save. */
  async whileWriting<T>(folders: readonly string[], work: () => Promise<T>): Promise<T> {
    for (const folder of folders) this.#written.set(folder, undefined);
    try {
      return await work();
    } finally {
      for (const folder of folders) this.#written.set(folder, this.#digest(folder));
    }
  }

  close(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#files.close();
  }

  #leadsToWatched(found: string): boolean {
    const path = resolve(found);
    return [...this.#watched].some((each) => isInside(each, path) || isInside(path, each));
  }

  #note(path: string): void {
    if (SCRATCH.test(path)) return;
    this.#saved.add(path);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#settle(), QUIET_MS);
  }

  #settle(): void {
    for (const [folder, digest] of this.#written) {
      const below = [...this.#saved].filter((path) => path.startsWith(`${folder}/`));
      if (below.length === 0) continue;
      if (digest === undefined || digest === this.#digest(folder)) for (const path of below) this.#saved.delete(path);
      else this.#written.delete(folder);
    }
    if (this.#saved.size > 0) this.#batch.abort();
  }

  #digest(folder: string): string {
    try {
      return treeDigest(readTree(join(this.#root, folder)));
    } catch {
      // The render that follows reports what is wrong with the folder.
      return "unreadable";
    }
  }
}
