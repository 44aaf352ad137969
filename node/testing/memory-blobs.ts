import type { Blobs } from "../../src/storage/blobs.ts";

export function memoryBlobs(): Blobs {
  const blobs = new Map<string, Uint8Array>();
  return {
    async put(key, bytes) {
      blobs.set(key, new Uint8Array(bytes));
    },
    async get(key, range) {
      return blobs.get(key)?.slice(range?.offset, range && range.offset + range.length) ?? null;
    },
    async deleteFolder(folder) {
      for (const key of blobs.keys()) if (key.startsWith(`${folder}/`)) blobs.delete(key);
    },
    async delete(key) {
      blobs.delete(key);
    },
  };
}
