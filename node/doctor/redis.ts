import { createClient } from "@redis/client";
import type { Settings } from "../../src/settings.ts";
import { type Check, type Finding, fail, ok, type Setup, warn } from "./check.ts";

type Redis = NonNullable<Settings["redis"]>;
/** Fields of INFO, and of CONFIG where the server allows it. */
type Facts = Record<string, string | undefined>;

const KEEP_KEYS = "Set maxmemory-policy to noeviction; at Upstash, turn Eviction off.";
const KEEP_COMMITS = "Set appendonly to yes and appendfsync to always.";

/** Whether Redis will keep what it is given. */
export function redisChecks({ settings: { redis } }: Setup): Check[] {
  if (!redis) return [];
  let facts: Promise<Facts> | undefined;
  const check = (name: string, judge: (facts: Facts) => Finding, advice: string): Check => ({
    name,
    async run(signal) {
      // A client's error can quote the command and its credentials.
      facts ??= ask(redis, signal).catch(() => ({}));
      return judge(await facts);
    },
    onError: warn(advice),
  });
  return [
    check("redis eviction", eviction, KEEP_KEYS),
    // Upstash always persists, and has no setting for it.
    ...(redis.kind === "tcp" ? [check("redis persistence", persistence, KEEP_COMMITS)] : []),
  ];
}

function eviction({ maxmemory_policy: policy, maxmemory }: Facts): Finding {
  if (!policy) return warn(`The server did not say. ${KEEP_KEYS}`);
  if (policy === "noeviction") return ok("Off.");
  return maxmemory === "0"
    ? warn(`The policy is ${policy}, which drops keys as soon as maxmemory is set. ${KEEP_KEYS}`)
    : fail(`The policy is ${policy}, so a full server drops runs' data. ${KEEP_KEYS}`);
}

function persistence({ aof_enabled: appendOnly, appendfsync, save }: Facts): Finding {
  if (!appendOnly) return warn(`The server did not say. ${KEEP_COMMITS}`);
  if (appendOnly === "0") {
    return save === ""
      ? fail(`Off, so a restart loses every open run. ${KEEP_COMMITS}`)
      : warn(`There is no append-only file, so a crash loses all since the last snapshot. ${KEEP_COMMITS}`);
  }
  if (appendfsync === "always") return ok("Each commit is synced to disk.");
  return warn(
    `On, but appendfsync is ${appendfsync ?? "not known"}, so a power cut may lose the last commits. Set it to always.`,
  );
}

async function ask(redis: Redis, signal: AbortSignal): Promise<Facts> {
  if (redis.kind === "upstash") {
    const headers = { authorization: `Bearer ${redis.token}` };
    const response = await fetch(redis.url, { method: "POST", headers, body: '["INFO"]', signal });
    return parseInfo((await response.json()).result);
  }
  const client = createClient({ url: redis.url, RESP: 2, socket: { reconnectStrategy: false, signal } });
  try {
    await client.on("error", () => {}).connect();
    // Hosted servers often turn CONFIG off.
    const config = (name: string) => client.configGet(name).catch(() => ({}));
    return { ...parseInfo(await client.info()), ...(await config("appendfsync")), ...(await config("save")) };
  } finally {
    client.destroy();
  }
}

const parseInfo = (text: string): Facts =>
  Object.fromEntries(text.split(/\r?\n/).map((line) => line.split(":", 2)));
