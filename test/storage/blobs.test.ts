import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { folderBlobs } from "../../node/folder-blobs.ts";
import { s3Blobs } from "../../src/storage/s3-blobs.ts";
import { StorageError } from "../../src/storage/store.ts";
import { available, startMinio } from "../support/services.ts";

const bytes = (text) => new TextEncoder().encode(text);

function contract(open) {
  it("puts, replaces and deletes", async () => {
    const blobs = open();
    const key = "runs/r_1-A/trace.v1.jsonl";
    expect(await blobs.get(key)).toBeNull();
    await blobs.put(key, bytes("the first version"));
    await blobs.put(key, bytes("[second]").subarray(1, 7));
    expect(await blobs.get(key)).toStrictEqual(bytes("second"));
    await blobs.delete(key);
    await blobs.delete(key);
    expect(await blobs.get(key)).toBeNull();
  });

  it("deletes a folder with all below it, and nothing beside it", async () => {
    const blobs = open();
    const keys = ["runs/a/one", "runs/a/files/two", "runs/ab/three"];
    for (const key of keys) await blobs.put(key, bytes("x"));
    await blobs.deleteFolder("runs/a");
    await blobs.deleteFolder("runs/a");
    expect(await Promise.all(keys.map((key) => blobs.get(key)))).toStrictEqual([null, null, bytes("x")]);
  });

  it("lists a folder, and none whose name only begins the same", async () => {
    const blobs = open();
    for (const key of ["list/a/one", "list/a/two", "list/ab/three"]) await blobs.put(key, bytes("x"));
    expect((await blobs.list("list/a")).sort()).toEqual(["list/a/one", "list/a/two"]);
    expect(await blobs.list("list/missing")).toEqual([]);
  });

  it("tells an empty blob from a missing one", async () => {
    const blobs = open();
    await blobs.put("empty", bytes(""));
    for (const range of [undefined, { offset: 0, length: 0 }, { offset: 0, length: 5 }]) {
      expect(await blobs.get("empty", range)).toEqual(bytes(""));
      expect(await blobs.get("missing", range)).toBeNull();
    }
  });

  it("finds nothing above or below a key", async () => {
    const blobs = open();
    await blobs.put("a/b", bytes("x"));
    expect([await blobs.get("a"), await blobs.get("a/b/c")]).toEqual([null, null]);
  });

  it.each([
    [0, 1, "0"],
    [2, 3, "234"],
    [9, 1, "9"],
    [7, 100, "789"],
    [7, Number.POSITIVE_INFINITY, "789"],
    [3, 0, ""],
    [10, 1, ""],
    [500, 5, ""],
  ])("reads a range from %d of length %d", async (offset, length, expected) => {
    const blobs = open();
    await blobs.put("digits", bytes("0123456789"));
    expect(await blobs.get("digits", { offset, length })).toStrictEqual(bytes(expected));
  });

  it("holds 30 MB", async () => {
    const blobs = open();
    const large = randomBytes(30_000_000);
    await blobs.put("large", large);
    expect(large.equals(await blobs.get("large"))).toBe(true);
    const middle = await blobs.get("large", { offset: 20_000_000, length: 1_000_000 });
    expect(large.subarray(20_000_000, 21_000_000).equals(middle)).toBe(true);
  });

  it("shows a reader one whole version while others write", async () => {
    const blobs = open();
    const versions = [1, 2, 3, 4].map((n) => Buffer.alloc(n * 200_000, n));
    await blobs.put("shared", versions[0]);
    const writeThenRead = (version) => blobs.put("shared", version).then(() => blobs.get("shared"));
    const seen = await Promise.all(
      [...versions, ...versions].flatMap((v) => [writeThenRead(v), blobs.get("shared")]),
    );
    expect(seen.filter((read) => !versions.some((version) => version.equals(read)))).toHaveLength(0);
  });

  it.each(["", "..", "../x", "a/../../x", "./a", "/a", "a/", "a//b", "a\\b", "%2e%2e/x", "a\0", "a\n"])(
    "refuses the key %j",
    async (key) => {
      const blobs = open();
      await expect(blobs.put(key, bytes("x"))).rejects.toThrow(RangeError);
      await expect(blobs.get(key)).rejects.toThrow(RangeError);
      await expect(blobs.delete(key)).rejects.toThrow(RangeError);
    },
  );
}

const eachCall = (blobs) => [blobs.put("a", bytes("x")), blobs.get("a"), blobs.delete("a")];

async function expectStorageErrors(calls, pattern) {
  const errors = await Promise.all(calls.map((call) => call.catch((error) => error)));
  for (const error of errors) {
    expect(error).toBeInstanceOf(StorageError);
    expect(error.message).toMatch(pattern);
  }
  return errors;
}

describe("a folder", () => {
  const parent = mkdtempSync(join(tmpdir(), "belay-blobs-"));
  const newFolder = () => join(parent, randomUUID(), "blobs");
  afterAll(() => rmSync(parent, { recursive: true }));

  contract(() => folderBlobs(newFolder()));

  it("keeps its files from other users", async () => {
    const folder = newFolder();
    await folderBlobs(folder).put("a/b", bytes("x"));
    expect(["", "a", "a/b"].map((name) => statSync(join(folder, name)).mode & 0o077)).toEqual([0, 0, 0]);
  });

  it("leaves no temporary file when a put fails", async () => {
    const folder = newFolder();
    const blobs = folderBlobs(folder);
    await blobs.put("a/b", bytes("x"));
    await expect(blobs.put("a", bytes("x"))).rejects.toThrow(StorageError);
    expect(readdirSync(folder, { recursive: true })).toEqual(["a", "a/b"]);
  });

  it("fails when the folder can't be made", async () => {
    writeFileSync(join(parent, "file"), "");
    await expect(folderBlobs(join(parent, "file")).put("a", bytes("x"))).rejects.toThrow(StorageError);
  });
});

describe.skipIf(!available("minio"))("S3 on MinIO", () => {
  let minio;
  beforeAll(async () => {
    minio = await startMinio();
  });
  afterAll(() => minio?.stop());

  function open(options?) {
    const { bucket, endpoint, credentials } = minio;
    return s3Blobs({ bucket, endpoint, credentials, prefix: `${randomUUID()}/`, ...options });
  }

  contract(open);

  it("puts keys under its prefix", async () => {
    await open({ prefix: "one/" }).put("a", bytes("x"));
    expect(await open({ prefix: "other/" }).get("a")).toBeNull();
    expect(await open({ prefix: "" }).get("one/a")).toEqual(bytes("x"));
  });

  it("does not take a missing bucket for a missing key", async () => {
    await expectStorageErrors(eachCall(open({ bucket: "no-such-bucket" })), /NoSuchBucket/);
  });

  it("reports wrong credentials without quoting them", async () => {
    const blobs = open({ credentials: { ...minio.credentials, secretAccessKey: "hush-secret" } });
    const errors = await expectStorageErrors(eachCall(blobs), /SignatureDoesNotMatch/);
    expect(inspect(errors, { depth: null })).not.toContain("hush");
  });

  it("fails while the server is down, and then carries on", async () => {
    const blobs = open();
    await blobs.put("kept", bytes("x"));
    await minio.halt();
    try {
      await expectStorageErrors(eachCall(blobs), /ECONN/);
    } finally {
      await minio.resume();
    }
    expect(await blobs.get("kept")).toEqual(bytes("x"));
  });
});

describe("S3 on a faulty server", () => {
  async function serve(handler) {
    const server = createServer(handler).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const endpoint = `http://127.0.0.1:${server.address().port}`;
    const credentials = { accessKeyId: "test", secretAccessKey: "test" };
    const connections = () => new Promise((resolve) => server.getConnections((_, count) => resolve(count)));
    return {
      connections,
      open: (timeoutMs?) => s3Blobs({ bucket: "bucket", prefix: "", endpoint, credentials, timeoutMs }),
    };
  }

  const startBody = (response, then?) =>
    response.writeHead(200, { "content-length": 100 }).write("part", then);

  it("gives up when no reply comes, and frees its connections", async () => {
    const { open, connections } = await serve((request) => request.resume());
    await expectStorageErrors(eachCall(open(300)), /TimeoutError/);
    await expect.poll(connections, { timeout: 10_000 }).toBe(0);
  });

  it("gives up when a body stalls, and frees its connection", async () => {
    const { open, connections } = await serve((_, response) => startBody(response));
    await expectStorageErrors([open(300).get("a")], /TimeoutError/);
    await expect.poll(connections, { timeout: 10_000 }).toBe(0);
  });

  it("never returns a body that was cut short", async () => {
    const { open } = await serve((_, response) => startBody(response, () => response.destroy()));
    await expect(open().get("a")).rejects.toThrow(StorageError);
  });
});
