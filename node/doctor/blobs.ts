import { join } from "node:path";
import type { Env } from "../../src/definitions/setup-error.ts";
import type { Blobs } from "../../src/storage/blobs.ts";
import { utf8 } from "../../src/util/text.ts";
import { dataDir, openBlobs } from "../storage.ts";
import { type Check, type Finding, fail, ok, type Setup } from "./check.ts";
import { withScratchData } from "./scratch.ts";

const BUCKET_ADVICE =
  "Check S3_BUCKET, S3_ENDPOINT and the AWS_ variables. The bucket must exist, and the key needs " +
  "s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket.";
const FOLDER_ADVICE = "BELAY_DATA_DIR must be a folder that this user can write to.";

export function blobChecks({ app, settings, env }: Setup): Check[] {
  const { s3 } = settings;
  const folder = join(dataDir(env), "blobs");

  async function tryBlobs(where: Env): Promise<Finding> {
    await exercise(await openBlobs(app, settings, where));
    return ok(`${s3 ? `The bucket "${s3.bucket}"` : folder} stored a blob, served a part and deleted it.`);
  }

  const run = (): Promise<Finding> => (s3 ? tryBlobs(env) : withScratchData(folder, tryBlobs));
  return [{ name: "blobs", run, onError: fail(s3 ? BUCKET_ADVICE : FOLDER_ADVICE) }];
}

async function exercise(blobs: Blobs): Promise<void> {
  const key = `doctor/${crypto.randomUUID()}`;
  // First, so that nothing is stored that could not be removed.
  await blobs.delete(key);
  // Redacting and erasing a run begin with a listing.
  await blobs.list("doctor");
  await blobs.put(key, utf8("0123456789"));
  const part = await blobs.get(key, { offset: 2, length: 3 }).finally(() => blobs.delete(key));
  if (!part || new TextDecoder().decode(part) !== "234")
    throw new Error("A ranged read gave the wrong bytes.");
  if ((await blobs.get(key)) !== null) throw new Error("A deleted blob could still be read.");
}
