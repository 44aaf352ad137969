import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import {
  CreateBucketCommand,
  DeleteBucketCommand,
  PutBucketPolicyCommand,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
import { expect, onTestFinished, test } from "vitest";
import { s3Blobs } from "../../src/storage/s3-blobs.ts";
import { envUnderPolicy } from "../support/minio-policy.ts";
import { ROOT, scratchFolder } from "../support/process.ts";
import { available, startMinio } from "../support/services.ts";

const read = (file) => readFileSync(join(ROOT, "infra", file), "utf8");

test("Compose has no default password, and the script makes each one that it needs, once", () => {
  const { path, remove } = scratchFolder();
  onTestFinished(remove);
  cpSync(join(ROOT, "infra/make-passwords.sh"), join(path, "make-passwords.sh"));
  function make() {
    execFileSync("sh", [join(path, "make-passwords.sh")], { stdio: "pipe" });
    return parseEnv(readFileSync(join(path, ".env"), "utf8"));
  }
  const passwords = make();

  const needed = [...read("compose.yaml").matchAll(/\$\{(\w+..)/g)].map(([, start]) => start);
  expect(new Set(needed)).toEqual(new Set(Object.keys(passwords).map((name) => `${name}:?`)));
  const strong = Object.values(passwords).filter((value) => /^[0-9a-f]{40}$/.test(value));
  expect(new Set(strong).size).toBe(Object.keys(passwords).length);
  expect(statSync(join(path, ".env")).mode & 0o077).toBe(0);
  expect(make()).toEqual(passwords);
});

test("Compose publishes the app and Inngest's dashboard, on loopback only", () => {
  const lists = [...read("compose.yaml").matchAll(/^ {4}ports:(.*\n(?: {6}.*\n)*)/gm)];
  const published = lists.map(([, list]) => list.replace(/#.*/g, "").trim());
  expect(published).toEqual(["- 127.0.0.1:8787:8787", "- 127.0.0.1:8288:8288"]);
});

test.skipIf(!available("minio"))("the bucket policy allows what Belay does, and no more", async () => {
  const minio = await startMinio();
  onTestFinished(minio.stop);
  const { endpoint } = minio;
  const clientWith = (credentials) =>
    new S3Client({ endpoint, credentials, region: "us-east-1", forcePathStyle: true });
  await clientWith(minio.credentials).send(new CreateBucketCommand({ Bucket: "belay" }));
  const env = await envUnderPolicy(minio, JSON.parse(read("bucket/policy.json")));
  const credentials = {
    accessKeyId: env.AWS_ACCESS_KEY_ID,
    secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
    sessionToken: env.AWS_SESSION_TOKEN,
  };

  const blobs = s3Blobs({ bucket: "belay", prefix: "app/", endpoint, credentials });
  await blobs.put("trace", Uint8Array.of(1, 2, 3));
  expect(await blobs.get("trace", { offset: 1, length: 1 })).toEqual(Uint8Array.of(2));
  await blobs.put("files/a", Uint8Array.of(1));
  expect(await blobs.list("files")).toEqual(["files/a"]);
  await blobs.delete("trace");
  expect(await blobs.get("trace")).toBeNull();

  for (const command of [
    new PutObjectCommand({ Bucket: minio.bucket, Key: "in-another-bucket", Body: "x" }),
    new PutBucketPolicyCommand({ Bucket: "belay", Policy: "{}" }),
    new DeleteBucketCommand({ Bucket: "belay" }),
  ]) {
    await expect(clientWith(credentials).send(command)).rejects.toMatchObject({ name: "AccessDenied" });
  }
});
