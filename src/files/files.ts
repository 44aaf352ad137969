import { getMimeType } from "hono/utils/mime";
import { ToolError } from "../calls/tool-error.ts";
import type { Changes } from "../run/changes.ts";
import type { Blobs } from "../storage/blobs.ts";
import { blobKeys } from "../storage/keys.ts";
import { digestBytes } from "../util/hash.ts";
import { MB, utf8 } from "../util/text.ts";
import { countPages } from "./pdf-pages.ts";
import { redactBytes } from "./redact-bytes.ts";
import { clash, type FileInfo, type FileRef, infoOf, isMediaType, listFiles, mediaTypeOf } from "./ref.ts";

export const FILE_LIMITS = {
  files: 2000,
  bytes: 32 * MB,
  totalBytes: 256 * MB,
  mediaBytes: 10 * MB,
  pathChars: 400,
};

/**
 * A run's files, which are its artifacts. A call sees them as they were when it began, with its own
 * changes, and those count only if it succeeds. Paths are relative, with `/`. A wrong one, a missing
 * file and a limit are each a `ToolError`.
 */
export interface Files {
  list(): FileInfo[];
  stat(path: string): FileInfo | undefined;
  read(path: string): Promise<Uint8Array>;
  text(path: string): Promise<string>;
  /** A child that changes an `exclusive` file fails if the parent's copy has changed meanwhile. */
  write(path: string, data: string | Uint8Array, options?: { exclusive?: boolean }): Promise<FileInfo>;
  remove(path: string): void;
  /** Sends an image or a PDF to the model, along with this call's result. */
  show(path: string): void;
}

export interface FilesOptions {
  blobs: Blobs;
  runId: string;
  snapshot: ReadonlyMap<string, FileRef>;
  changes: Changes;
  redact(text: string): string;
  /** For a call that was approved: the only files that it may read, apart from its own. */
  readable?: readonly string[];
}

export function cleanPath(given: string): string {
  const parts = given
    .normalize("NFC")
    .split("/")
    .filter((part) => part !== "" && part !== ".");
  const path = parts.join("/");
  if (
    !path ||
    path.length > FILE_LIMITS.pathChars ||
    parts.some((part) => part === ".." || part === "__proto__") ||
    /[\p{Cc}\p{Cs}\\]/u.test(path)
  ) {
    throw new ToolError(
      `${JSON.stringify(given.slice(0, 100))} is not a path here. Use one like reports/may.csv, with no "..", of ${FILE_LIMITS.pathChars} characters at most.`,
    );
  }
  return path;
}

export function openFiles({ blobs, runId, snapshot, changes, redact, readable }: FilesOptions): Files {
  // Copied at the first write, so that a call that only reads costs nothing.
  let own: Map<string, FileRef> | undefined;
  const current = (): ReadonlyMap<string, FileRef> => own ?? snapshot;

  function change(path: string, ref: FileRef | null): void {
    own ??= new Map(snapshot);
    if (ref) own.set(path, ref);
    else own.delete(path);
    changes.files ??= {};
    changes.files[path] = ref;
  }

  function find(given: string): [string, FileRef] {
    const path = cleanPath(given);
    const ref = current().get(path);
    if (!ref) throw new ToolError(`There is no file ${path}.`);
    return [path, ref];
  }

  function checkRoom(path: string, bytes: number): void {
    let total = bytes;
    for (const [other, ref] of current()) {
      if (other === path) continue;
      if (clash(other, path))
        throw new ToolError(`${path} clashes with ${other}: a name is a file or a folder.`);
      total += ref.bytes;
    }
    const { files, bytes: most, totalBytes } = FILE_LIMITS;
    if (bytes > most || total > totalBytes || (current().size >= files && !current().has(path))) {
      throw new ToolError(
        `${path} does not fit: a run has ${files} files at most, of ${most / MB} MB each and ${totalBytes / MB} MB in all.`,
      );
    }
  }

  async function read(given: string): Promise<Uint8Array> {
    const [path, { key }] = find(given);
    if (readable && !readable.includes(path) && !changes.files?.[path]) {
      // Not a ToolError: the tool may have acted already.
      throw new Error(`${path} was not part of the approval. Name it in the tool's "artifacts".`);
    }
    const bytes = await blobs.get(key);
    if (!bytes) throw new Error(`${path} is no longer in the blob store.`);
    return bytes;
  }

  return {
    list: () => listFiles(current()),
    stat(given) {
      const path = cleanPath(given);
      const ref = current().get(path);
      return ref && infoOf(path, ref);
    },
    read,
    text: async (path) => new TextDecoder().decode(await read(path)),
    async write(given, data, { exclusive } = {}) {
      const path = cleanPath(redact(given));
      const bytes = withoutSecrets(data, redact);
      checkRoom(path, bytes.length);
      const sha256 = await digestBytes(bytes);
      const claimed = getMimeType(path)?.split(";")[0] ?? "";
      const type =
        mediaTypeOf(bytes) ?? (claimed && !isMediaType(claimed) ? claimed : "application/octet-stream");
      const pages = type === "application/pdf" ? await countPages(bytes) : undefined;
      const same = current().get(path);
      const ref =
        same?.sha256 === sha256
          ? same
          : { key: blobKeys.file(runId, sha256), sha256, bytes: bytes.length, type, pages, exclusive };
      if (ref !== same) {
        await blobs.put(ref.key, bytes);
        checkRoom(path, bytes.length);
        change(path, ref);
      }
      return infoOf(path, ref);
    },
    remove: (path) => change(find(path)[0], null),
    show(given) {
      const [path, ref] = find(given);
      if (!isMediaType(ref.type) || ref.bytes > FILE_LIMITS.mediaBytes) {
        throw new ToolError(
          `${path} can't be shown: a model takes PNG, JPEG, GIF, WebP and PDF, of up to ${FILE_LIMITS.mediaBytes / MB} MB.`,
        );
      }
      changes.media = [...(changes.media ?? []), { path, ...ref }];
    },
  };
}

/** In a file, a secret could be encoded or cut up by a shell before the model reads it. */
function withoutSecrets(data: string | Uint8Array, redact: FilesOptions["redact"]): Uint8Array<ArrayBuffer> {
  return typeof data === "string" ? utf8(redact(data)) : redactBytes(new Uint8Array(data), redact);
}
