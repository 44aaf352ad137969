import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { App } from "../src/definitions/app.ts";
import type { Env } from "../src/definitions/setup-error.ts";
import type { Settings } from "../src/settings.ts";
import type { Blobs } from "../src/storage/blobs.ts";
import type { Store } from "../src/storage/store.ts";
import { folderBlobs } from "./folder-blobs.ts";

export const dataDir = (env: Env): string => resolve(env.BELAY_DATA_DIR || ".belay");

/** Makes the folder, private to its owner and out of git's sight: it holds customers' data and links. */
export function ensureDataDir(env: Env): string {
  const dir = dataDir(env);
  if (mkdirSync(dir, { recursive: true, mode: 0o700 })) writeFileSync(join(dir, ".gitignore"), "*\n");
  return dir;
}

// Each client is loaded only if it is used: together they would double the time to start.

export async function openStore(app: App, { redis }: Settings, env: Env): Promise<Store> {
  const prefix = `${app.name}:`;
  if (redis?.kind === "upstash")
    return (await import("../src/storage/upstash.ts")).upstashStore({ ...redis, prefix });
  if (redis) return (await import("./redis-tcp.ts")).redisTcpStore({ ...redis, prefix });
  return (await import("./sqlite-store.ts")).sqliteStore(join(ensureDataDir(env), "store.sqlite"));
}

export async function openBlobs(app: App, { s3 }: Settings, env: Env): Promise<Blobs> {
  if (s3) return (await import("../src/storage/s3-blobs.ts")).s3Blobs({ ...s3, prefix: `${app.name}/` });
  return folderBlobs(join(ensureDataDir(env), "blobs"));
}
