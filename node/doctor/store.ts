import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../../src/definitions/setup-error.ts";
import type { Store } from "../../src/storage/store.ts";
import { MINUTE } from "../../src/util/duration.ts";
import { dataDir, openStore } from "../storage.ts";
import { type Check, type Finding, fail, ok, type Setup } from "./check.ts";
import { withScratchData } from "./scratch.ts";

const SQLITE_BUSY = 5;

const ADVICE = {
  upstash: "Check UPSTASH_REDIS_REST_URL and _TOKEN. The token must not be the read-only one.",
  tcp: "Check REDIS_URL, and that its user may write and run scripts.",
  sqlite: "BELAY_DATA_DIR must be a folder that this user can write to.",
};

export function storeChecks({ app, settings, env }: Setup): Check[] {
  const { redis } = settings;
  const dir = dataDir(env);
  const place = redis ? `Redis at ${new URL(redis.url).host}` : `SQLite in ${dir}`;

  async function tryStore(where: Env): Promise<Finding> {
    const store = await openStore(app, settings, where);
    await commitAndRead(store).finally(() => store.close());
    return ok(`${place} took a commit and read it back.`);
  }

  async function run(): Promise<Finding> {
    if (redis) return tryStore(env);
    if (!existsSync(join(dir, "store.sqlite"))) return withScratchData(dir, tryStore);
    return tryStore(env).catch((error: Error) => {
      if (Object(error.cause).errcode !== SQLITE_BUSY) throw error;
      return ok(`${place} is held by a running app, and so was not tried.`);
    });
  }

  return [{ name: "store", run, onError: fail(ADVICE[redis?.kind ?? "sqlite"]) }];
}

async function commitAndRead(store: Store): Promise<void> {
  const value = crypto.randomUUID();
  const key = `doctor:${value}`;
  await store.commit({ id: `${key}:set`, checks: [], changes: [{ op: "set", key, value, ttlMs: MINUTE }] });
  const { values } = await store.read({ values: [key] });
  await store.commit({ id: `${key}:delete`, checks: [], changes: [{ op: "delete", key }] });
  if (values[0] !== value) throw new Error("A value that was just committed could not be read back.");
}
