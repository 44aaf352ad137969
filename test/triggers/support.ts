import { agent, defineApp } from "belay-agents";
import { scriptedModel, testApp } from "belay-agents/testing";
import { onTestFinished } from "vitest";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { memoryBlobs } from "../../node/testing/memory-blobs.ts";
import { createRuntime } from "../../src/runtime.ts";
import { calls, spyTool } from "../support/apps.ts";

export const SECRET = `whsec_${btoa("a secret of 24 bytes ...")}`;

/** An agent that answers at once, or with `waits`, asks for an approval first and so stays open. */
export const listener = (name, on, { waits = false, script = undefined, ...options } = {}) =>
  agent({
    name,
    instructions: "Help.",
    model: scriptedModel(script ?? (({ turn }) => (waits && turn === 1 ? calls("send") : "Done."))),
    tools: [spyTool("send")],
    on: [on].flat(),
    ...options,
  });

export async function appOf(agents, options = {}) {
  const app = await testApp(defineApp({ agents: [agents].flat() }), options);
  onTestFinished(app.close);
  const items = async (path) => (await (await app.api(path)).json()).items;
  return {
    ...app,
    runs: async () => (await items("/v1/runs?limit=200")).toReversed(),
    /** Oldest first. */
    records: async (query = "") => (await items(`/v1/deliveries?limit=200${query}`)).toReversed(),
    /** Delivers to the webhook "in", and resolves to the outcome, with the filter if there was one. */
    async outcome(payload, delivery = undefined) {
      return outcomeOf(await app.deliver("in", payload, delivery));
    },
    created: async (id) => (await app.trace(id))[0],
  };
}

export function outcomeOf(response) {
  const outcomes = JSON.parse(response.headers.get("belay-outcomes") ?? "null");
  return (
    outcomes?.map(({ outcome, by }) => (by ? `${outcome} by ${by}` : outcome)).join(", ") ?? response.status
  );
}

/** A store and a clock that processes share. A process has no engine, so its runs stay queued. */
export function cluster(startAt) {
  const clock = { now: Date.parse(startAt) };
  const store = sqliteStore(":memory:", { now: () => clock.now });
  onTestFinished(() => store.close());
  const [signals, blobs] = [[], memoryBlobs()];
  const boot = (agents, services = {}) =>
    createRuntime(
      defineApp({ agents: [agents].flat() }),
      {},
      {
        store,
        blobs,
        signal: async (sent) => signals.push(...sent) >= 0,
        now: () => clock.now,
        log() {},
        secret: "secret",
        publicUrl: "http://localhost",
        parallelReads: 1,
        stepMs: () => 0,
        ...services,
      },
    );
  async function created() {
    const ids = await store.members("runs", { limit: 10_000 });
    const { lists } = await store.read({
      lists: ids.map((id) => ({ key: `run:${id}:journal`, from: 0, limit: 1 })),
    });
    return lists.flatMap(({ items }) => items.map((line) => JSON.parse(line))).toReversed();
  }
  const slots = async () => (await created()).map(({ trigger }) => trigger.slot);
  return { clock, store, signals, boot, created, slots };
}
