import { expect, test } from "vitest";
import { bundleWorker, NODE_ONLY } from "../support/bundle.ts";
import { ROOT } from "../support/process.ts";

/** Not Cloudflare's limit: a jump past it means that something large came in by mistake. */
const MAX_GZIPPED_KB = 1024;

test("the Worker's bundle has no Node-only code, and stays small", async () => {
  const { files, script, gzippedBytes } = await bundleWorker(ROOT);
  const kilobytes = Math.round(gzippedBytes / 1024);
  console.log(`The Worker is ${kilobytes} KB gzipped.`);

  expect(files).toEqual(expect.arrayContaining(["src/storage/upstash.ts", "src/storage/s3-blobs.ts"]));
  expect(files.filter((file) => NODE_ONLY.test(file))).toEqual([]);
  expect(script.includes("node:sqlite")).toBe(false);
  expect(kilobytes).toBeLessThan(MAX_GZIPPED_KB);
});
