/** A `put` that has not landed by then is given up, so that a claim or a lock can outlast it. */
export const BLOB_CALL_MS = 30_000;

/**
 * The port for large and lasting data. Keys are `/`-separated names made of letters, digits, `_`, `-`
 * and `.`. Every method rejects with a `StorageError` when the service fails.
 */
export interface Blobs {
  /** Durable once it resolves. A reader sees the old bytes or the new, never a part. */
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** Null if there is no such key. A range is cut to the blob's size, and may come back empty. */
  get(key: string, range?: ByteRange): Promise<Uint8Array | null>;
  /** The keys of the blobs in a folder that has no folders. */
  list(folder: string): Promise<string[]>;
  /** Succeeds if there is no such key. */
  delete(key: string): Promise<void>;
  /** Deletes every key below a folder. If it is cut short, any of them may be left. */
  deleteFolder(folder: string): Promise<void>;
}

export interface ByteRange {
  offset: number;
  length: number;
}
