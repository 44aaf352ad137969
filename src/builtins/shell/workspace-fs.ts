import { type FsStat, InMemoryFs } from "just-bash/browser";
import pLimit from "p-limit";
import { ToolError } from "../../calls/tool-error.ts";
import type { Files } from "../../files/files.ts";
import type { FileInfo } from "../../files/ref.ts";
import { MB } from "../../util/text.ts";

export const HOME = "/workspace";
/** A Worker has 128 MB, and six connections. */
const MAX_HELD_BYTES = 32 * MB;
const TRANSFERS_AT_ONCE = 4;

type Args<Method extends "writeFileSync" | "appendFile" | "rm" | "cp"> = Parameters<InMemoryFs[Method]>;

/**
 * A file system in memory, with a run's files under HOME. Each is an empty stand-in until its bytes are
 * needed. The library's own lazy files would not do: `ls -l` or `find` loads them all.
 */
export class WorkspaceFs extends InMemoryFs {
  readonly #files: Files;
  readonly #unloaded = new Map<string, FileInfo>();
  readonly #loading = new Map<string, Promise<void>>();
  readonly #transfers = pLimit(TRANSFERS_AT_ONCE);
  #loadedBytes = 0;
  /** Kept for `save`, since commands report any error as a missing file, and carry on. */
  #failure: unknown;

  constructor(files: Files) {
    super({}, { maxTotalBytes: MAX_HELD_BYTES });
    this.#files = files;
    for (const folder of [HOME, "/tmp"]) this.mkdirSync(folder);
    for (const file of files.list()) {
      this.writeFileSync(`${HOME}/${file.path}`, "");
      this.#unloaded.set(`${HOME}/${file.path}`, file);
    }
  }

  /** Writes back what is under HOME. Throws if a file that was needed could not be loaded. */
  async save(): Promise<void> {
    if (this.#failure) throw this.#failure;
    const kept = new Set<string>();
    for (const path of this.getAllPaths())
      if (path.startsWith(`${HOME}/`) && (await this.stat(path)).isFile) kept.add(path);
    for (const { path } of this.#files.list()) if (!kept.has(`${HOME}/${path}`)) this.#files.remove(path);
    await this.#transfers.map(
      [...kept].filter((path) => !this.#unloaded.has(path)),
      async (path) => this.#files.write(path.slice(HOME.length), await this.readFileBuffer(path)),
    );
  }

  #absolute(path: string): string {
    return this.resolvePath("/", path);
  }

  async #load(given: string): Promise<void> {
    const path = this.#absolute(given);
    const file = this.#unloaded.get(path);
    if (!file) return;
    const loading = this.#loading.get(path) ?? this.#transfers(() => this.#fetch(path, file));
    this.#loading.set(path, loading);
    await loading;
  }

  async #fetch(path: string, file: FileInfo): Promise<void> {
    try {
      if (this.#failure) throw this.#failure;
      this.#loadedBytes += file.bytes;
      if (this.#loadedBytes > MAX_HELD_BYTES)
        throw new ToolError(`A command can open ${MAX_HELD_BYTES / MB} MB of files. Give it fewer at once.`);
      const bytes = await this.#files.read(file.path);
      if (!this.#unloaded.has(path)) return;
      const { mode, mtime } = await super.stat(path);
      this.writeFileSync(path, bytes, undefined, { mode, mtime });
    } catch (error) {
      this.#failure ??= error;
      throw error;
    }
  }

  override async stat(path: string): Promise<FsStat> {
    const stat = await super.stat(path);
    return { ...stat, size: this.#unloaded.get(this.#absolute(path))?.bytes ?? stat.size };
  }

  override lstat(path: string): Promise<FsStat> {
    return this.stat(path);
  }

  override async readFileBuffer(path: string): Promise<Uint8Array> {
    await this.#load(path);
    return super.readFileBuffer(path);
  }

  override writeFileSync(...args: Args<"writeFileSync">): void {
    super.writeFileSync(...args);
    this.#unloaded.delete(this.#absolute(args[0]));
  }

  override async appendFile(...args: Args<"appendFile">): Promise<void> {
    await this.#load(args[0]);
    await super.appendFile(...args);
  }

  override async rm(...args: Args<"rm">): Promise<void> {
    await super.rm(...args);
    this.#unloaded.delete(this.#absolute(args[0]));
  }

  override async cp(...[from, to, options]: Args<"cp">): Promise<void> {
    await this.#load(from);
    await super.cp(from, to, options);
    this.#unloaded.delete(this.#absolute(to));
  }

  override async mv(from: string, to: string): Promise<void> {
    await this.#load(from);
    await super.mv(from, to);
    this.#unloaded.delete(this.#absolute(to));
  }

  override async symlink(): Promise<void> {
    throw new Error("EPERM: a workspace has no links");
  }

  override link(): Promise<void> {
    return this.symlink();
  }
}
