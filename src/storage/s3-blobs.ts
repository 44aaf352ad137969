import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { BLOB_CALL_MS, type Blobs } from "./blobs.ts";
import { StorageError } from "./store.ts";

export interface S3Options {
  bucket: string;
  /** Goes before every key as it is, so it usually ends in `/`. */
  prefix: string;
  /** For R2, MinIO and other services than AWS. */
  endpoint?: string;
  region?: string;
  /** Without these, the SDK looks in its usual places on Node, and finds none on Workers. */
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  /** For a whole call: every try, and the body. */
  timeoutMs?: number;
}

/** R2 takes it for "auto", and it is MinIO's default. */
const DEFAULT_REGION = "us-east-1";
const DELETES_AT_ONCE = 5;
const KEY_PART = /^(?!\.\.?$)[\w.-]+$/;

/** Blobs in a bucket. On AWS it needs `s3:ListBucket` too, or a missing key reads as "access denied". */
export function s3Blobs(options: S3Options): Blobs {
  const { bucket, prefix, endpoint, region = DEFAULT_REGION, credentials } = options;
  const { timeoutMs = BLOB_CALL_MS } = options;
  const client = new S3Client({
    endpoint,
    region,
    credentials,
    forcePathStyle: endpoint !== undefined,
    // Not every S3-compatible service takes the checksums that the SDK adds by default.
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
  });

  async function call<T>(
    key: string,
    work: (object: { Bucket: string; Key: string }, abortSignal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    // `fetch` resolves ".." in a URL, which would lead out of the prefix.
    if (!key.split("/").every((part) => KEY_PART.test(part))) {
      throw new RangeError(`${JSON.stringify(key)} is not a blob key.`);
    }
    try {
      return await within(timeoutMs, (signal) => work({ Bucket: bucket, Key: prefix + key }, signal));
    } catch (error) {
      const { name, message } = error as Error;
      // No `cause`: the SDK's errors can carry the signed request.
      throw new StorageError(`The bucket "${bucket}" failed: ${name}: ${message}`);
    }
  }

  const remove = (key: string): Promise<void> =>
    call(key, async (object, abortSignal) => {
      await client.send(new DeleteObjectCommand(object), { abortSignal });
    });

  async function listPage(
    folder: string,
    ContinuationToken?: string,
  ): Promise<{ keys: string[]; next?: string }> {
    const { Contents = [], NextContinuationToken } = await call(folder, ({ Bucket, Key }, abortSignal) =>
      client.send(new ListObjectsV2Command({ Bucket, Prefix: `${Key}/`, ContinuationToken }), {
        abortSignal,
      }),
    );
    return { keys: Contents.map(({ Key = "" }) => Key.slice(prefix.length)), next: NextContinuationToken };
  }

  return {
    put: (key, bytes) =>
      call(key, async (object, abortSignal) => {
        await client.send(new PutObjectCommand({ ...object, Body: bytes }), { abortSignal });
      }),

    get: (key, range) =>
      call(key, async (object, abortSignal) => {
        const Range = range && rangeHeader(range.offset, range.length);
        try {
          const { Body } = await client.send(new GetObjectCommand({ ...object, Range }), { abortSignal });
          if (!Body) throw new Error("The reply has no body.");
          return (await Body.transformToByteArray()).subarray(0, range?.length);
        } catch (error) {
          // By name, since a missing bucket is a 404 too.
          if ((error as Error).name === "NoSuchKey") return null;
          if ((error as Error).name === "InvalidRange") return new Uint8Array();
          throw error;
        }
      }),

    async list(folder) {
      let page = await listPage(folder);
      const { keys } = page;
      while (page.next) {
        page = await listPage(folder, page.next);
        keys.push(...page.keys);
      }
      return keys;
    },

    delete: remove,

    // One by one, since services disagree on the checksum that a batch needs.
    async deleteFolder(folder) {
      for (;;) {
        const { keys, next } = await listPage(folder);
        await pLimit(DELETES_AT_ONCE).map(keys, remove);
        if (!next) return;
      }
    },
  };
}

/** HTTP has no empty range, so that asks for one byte. */
function rangeHeader(offset: number, length: number): string {
  return `bytes=${offset}-${Math.min(offset + Math.max(length, 1) - 1, Number.MAX_SAFE_INTEGER)}`;
}

/** The signal frees the socket. The race covers what the SDK does not abort, such as its pauses between tries. */
async function within<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const deadline = Promise.withResolvers<never>();
  const timer = setTimeout(() => {
    deadline.reject(new DOMException(`No complete reply in ${timeoutMs} ms.`, "TimeoutError"));
    controller.abort();
  }, timeoutMs);
  try {
    return await Promise.race([work(controller.signal), deadline.promise]);
  } finally {
    clearTimeout(timer);
  }
}
