import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Env } from "../../src/definitions/setup-error.ts";

/** Lends a data folder on the same disk and under the same rights as `path`, which need not exist yet. */
export async function withScratchData<T>(path: string, work: (env: Env) => Promise<T>): Promise<T> {
  let parent = path;
  while (!existsSync(parent) && parent !== dirname(parent)) parent = dirname(parent);
  const folder = await mkdtemp(join(parent, ".belay-doctor-"));
  try {
    return await work({ BELAY_DATA_DIR: folder });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
