import { startMinio, startRedis } from "../test/support/services.ts";
import { type Part, startPart } from "./process.ts";
import type { Race, Row } from "./row.ts";

export const WEBHOOK_SECRET = `whsec_${btoa("the benchmark's own secret")}`;

type Env = Record<string, string | undefined>;

/** What a section of the benchmark has to work with. Whatever it starts is stopped after it. */
export interface Stage {
  rounds: number;
  /** Absent unless INNGEST_BASE_URL names a real server. */
  inngest?: Env;
  start(file: string, env?: Env): Promise<Part>;
  /** A Redis and a MinIO of its own. */
  storage(): Promise<Env & { REDIS_URL: string }>;
  after(stop: () => unknown): void;
}

export interface Findings {
  rows: Row[];
  races?: Race[];
}

export async function onStage(
  section: (stage: Stage) => Promise<Findings>,
  rounds: number,
): Promise<Findings> {
  const { INNGEST_BASE_URL, INNGEST_EVENT_KEY, INNGEST_SIGNING_KEY } = process.env;
  const model = await startPart("model.ts");
  const MODEL_URL = await model.ask<string>("url");
  const stops: (() => unknown)[] = [model.stop];
  try {
    return await section({
      rounds,
      inngest: INNGEST_BASE_URL ? { INNGEST_BASE_URL, INNGEST_EVENT_KEY, INNGEST_SIGNING_KEY } : undefined,
      async start(file, env) {
        const part = await startPart(file, { MODEL_URL, WEBHOOK_SECRET, ...env });
        stops.push(part.stop);
        return part;
      },
      async storage() {
        const [redis, minio] = await Promise.all([startRedis(), startMinio()]);
        stops.push(redis.stop, minio.stop);
        return { REDIS_URL: redis.url, ...minio.env, MODEL_URL };
      },
      after: (stop) => void stops.push(stop),
    });
  } finally {
    for (const stop of stops.reverse()) await stop();
  }
}
