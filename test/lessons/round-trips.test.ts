import { expect, onTestFinished, test } from "vitest";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { memoryBlobs } from "../../node/testing/memory-blobs.ts";
import { scopeKey } from "../../src/lessons/active.ts";
import { acceptOccurrence } from "../../src/run/create.ts";
import { takeStep } from "../../src/run/step.ts";
import { createRuntime } from "../../src/runtime.ts";
import { newCommit } from "../../src/storage/store.ts";
import config, { LESSON, told } from "./app.ts";

test("lessons cost a run no round trip, except the first after they change", async () => {
  const real = sqliteStore(":memory:", { now: Date.now });
  onTestFinished(() => real.close());
  let trips = 0;
  const counted = (name) => (query) => {
    trips++;
    return real[name](query);
  };
  const store = { ...real, read: counted("read"), commit: counted("commit") };
  const services = { store, blobs: memoryBlobs(), signal: async () => true, now: Date.now, log() {} };
  const rt = createRuntime(
    config,
    {},
    { ...services, outbox: true, secret: "s", stepMs: () => 0, parallelReads: 1 },
  );
  async function run() {
    trips = 0;
    const occurrence = {
      trigger: { kind: "api", by: "operator" },
      input: { value: "Hello." },
      context: { account: "ada" },
    };
    const { id } = await acceptOccurrence(rt, rt.agents.get("support"), { ...occurrence, once: [] });
    const toStart = trips;
    while ((await takeStep(rt, { runId: id, agent: "support" })) !== "ended");
    return { toStart, toWork: trips - toStart, heard: told.at(-1).includes(LESSON) };
  }

  const before = await run();
  expect(before).toMatchObject({ toStart: 1, heard: false });
  // As another process would accept it.
  const key = scopeKey("support", { kind: "customer", customer: "ada" });
  await real.commit(newCommit([{ op: "set", key, value: JSON.stringify([{ id: "les", text: LESSON }]) }]));
  expect(await run()).toMatchObject({ toWork: before.toWork, heard: true });
  expect(await run()).toEqual({ ...before, heard: true });
});
