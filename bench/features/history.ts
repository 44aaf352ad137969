import assert from "node:assert/strict";
import { startMinio, startRedis } from "../../test/support/services.ts";
import { visitor } from "./app.ts";
import type { Feature } from "./feature.ts";
import { fillHistory } from "./fill.ts";
import { commandIn, SECRETS } from "./served.ts";

/** A served app on Redis and MinIO. */
export const history: Feature = {
  usual: 10_000,
  unit: "finished runs",
  isServed: true,
  async measure(size, clock) {
    const [redis, minio] = await Promise.all([startRedis(), startMinio()]);
    for (const { stop } of [redis, minio]) clock.after(stop);
    const command = commandIn(clock, { REDIS_URL: redis.url, ...minio.env });
    const { oldest, newest, failed } = await fillHistory(command.env, size);
    const url = await command.serve();
    const get = await visitor((path, init) => fetch(url + path, init), SECRETS.BELAY_API_TOKEN);

    const rare = "q=order-0.";
    assert((await clock.once("A search for a rare word, cold", get(`/v1/search?${rare}`))).includes(oldest));
    const asked = [
      ["A search for a rare word", `/v1/search?${rare}`, oldest],
      ["A search for a common word", "/v1/search?q=order", newest],
      ["A search that finds none", "/v1/search?q=nowhere", '"items":[]'],
      ["A search for words that are never together", "/v1/search?q=lorry+barge", '"items":[]'],
      ["Runs by agent and status", "/v1/search?agent=clerk-0&status=failed", failed],
      ["Runs by a status that none has", "/v1/search?status=cancelled", '"items":[]'],
      ["The list of runs, by the API", "/v1/search", newest],
      ["The list of runs, in the console", "/runs", newest],
      ["A search for a rare word, in the console", `/runs?${rare}`, oldest],
      ["The inbox, in the console", "/", failed],
      ["The charts, in the console", "/charts", "clerk-0"],
    ] as const;
    for (const [name, path, expected] of asked) await clock.warm(name, get(path), expected);
    await clock.warm("`belay runs`", command.run("runs"), newest);
    await clock.warm("`belay runs`, for a rare word", command.run("runs", "list", "order-0."), oldest);
  },
};
