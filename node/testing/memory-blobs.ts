import type { Blobs } from "../../src/storage/blobs.ts";

const foldersOf = (key: string): string[] => [...key.matchAll(/\//g)].map(({ index }) => key.slice(0, index));

export function memoryBlobs(): Blobs {
  const blobs = new Map<string, Uint8Array>();
  /** The keys below each folder, at any depth. */
  const folders = new Map<string, Set<string>>();
  function remove(key: string): void {
    blobs.delete(key);
    for (const folder of foldersOf(key)) {
      const below = folders.get(folder);
      if (below?.delete(key) && below.size === 0) folders.delete(folder);
    }
  }
  return {
    async put(key, bytes) {
      blobs.set(key, new Uint8Array(bytes));
      for (const folder of foldersOf(key))
        folders.set(folder, (folders.get(folder) ?? new Set<string>()).add(key));
    },
    async get(key, range) {
      return blobs.get(key)?.slice(range?.offset, range && range.offset + range.length) ?? null;
    },
    list: async (folder) => [...(folders.get(folder) ?? [])],
    async deleteFolder(folder) {
      for (const key of folders.get(folder) ?? []) remove(key);
    },
    async delete(key) {
      remove(key);
    },
  };
}
