import { randomUUID } from "node:crypto";
import { type FileHandle, mkdir, open, readdir, rename, rm, unlink, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { BLOB_CALL_MS, type Blobs, type ByteRange } from "../src/storage/blobs.ts";
import { StorageError } from "../src/storage/store.ts";

const KEY_PART = /^(?!\.\.?$)[\w.-]+$/;

/** A key that names a folder, or a path below a file, is as missing as any other. */
const NO_SUCH_BLOB = new Set(["ENOENT", "ENOTDIR", "EISDIR"]);

/** Blobs as files under `dir`, which only their owner can read. */
export function folderBlobs(dir: string): Blobs {
  const root = resolve(dir);

  async function atPath<T>(key: string, work: (path: string) => Promise<T>): Promise<T> {
    if (!key.split("/").every((part) => KEY_PART.test(part))) {
      throw new RangeError(`${JSON.stringify(key)} is not a blob key.`);
    }
    try {
      return await work(join(root, key));
    } catch (error) {
      throw new StorageError(`The blob folder failed: ${(error as Error).message}`, { cause: error });
    }
  }

  return {
    put: (key, bytes) => atPath(key, (path) => writeDurably(root, path, bytes)),
    get: (key, range) => atPath(key, (path) => read(path, range).catch(nullIfMissing)),
    list: (folder) =>
      atPath(folder, async (path) => {
        const names = (await readdir(path).catch(nullIfMissing)) ?? [];
        return names.filter((name) => KEY_PART.test(name)).map((name) => `${folder}/${name}`);
      }),
    delete: (key) =>
      atPath(key, async (path) => {
        await unlink(path).catch(nullIfMissing);
      }),
    deleteFolder: (folder) => atPath(folder, (path) => rm(path, { recursive: true, force: true })),
  };
}

async function writeDurably(root: string, path: string, bytes: Uint8Array): Promise<void> {
  const giveUpAt = Date.now() + BLOB_CALL_MS;
  const firstMade = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  // No key holds a "~", so a file left by a crash is never taken for a blob.
  const temporary = join(dirname(path), `~${randomUUID()}`);
  try {
    await writeFile(temporary, bytes, { mode: 0o600, flush: true });
    if (Date.now() > giveUpAt) throw new Error(`The write took over ${BLOB_CALL_MS} ms.`);
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
  // A name lasts once its folder is synced. Any folder on the way may be new, made by a put still under way.
  const top = firstMade !== undefined && firstMade.length <= root.length ? dirname(firstMade) : root;
  for (let name = path; name !== top; name = dirname(name)) {
    await withFile(dirname(name), (folder) => folder.sync());
  }
}

function read(path: string, range: ByteRange | undefined): Promise<Uint8Array> {
  return withFile(path, async (file) => {
    const bytes = await (range ? readRange(file, range) : file.readFile());
    // A Buffer's `slice` and `toJSON` differ from those of the plain array that S3 gives.
    return new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  });
}

async function readRange(file: FileHandle, { offset, length }: ByteRange): Promise<Uint8Array> {
  const end = Math.min(offset + length, (await file.stat()).size);
  if (end <= offset) return new Uint8Array();
  return buffer(file.createReadStream({ start: offset, end: end - 1 }));
}

async function withFile<T>(path: string, work: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path);
  try {
    return await work(file);
  } finally {
    await file.close();
  }
}

function nullIfMissing(error: NodeJS.ErrnoException): null {
  if (NO_SUCH_BLOB.has(error.code ?? "")) return null;
  throw error;
}
