import { agent, defineApp, event, workflow } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { memoryBlobs } from "../../node/testing/memory-blobs.ts";
import { decide } from "../../src/approvals/decide.ts";
import { appendArrival } from "../../src/run/arrivals.ts";
import { acceptOccurrence } from "../../src/run/create.ts";
import { parseDueMember } from "../../src/run/due.ts";
import { getRun, loadRun } from "../../src/run/load.ts";
import { openApprovals } from "../../src/run/state.ts";
import { takeStep } from "../../src/run/step.ts";
import { createRuntime } from "../../src/runtime.ts";
import { keys } from "../../src/storage/keys.ts";
import { StorageError } from "../../src/storage/store.ts";
import { mailboxOf, post } from "../../src/workflows/mailbox.ts";
import { calls, spyTool } from "../support/apps.ts";
import { range } from "./setup.ts";

const LISTS = [range(6), [8, 7, 6, 5, 4]];
const [UNTICKED, AWAITED] = [5, [1, 4, 7]];

/** Two runs over overlapping keys, whose items wait, ask a model or run an agent, and then need approval. */
function jobs(usd) {
  const landed = (tool) => (_, call) => ({ happened: tool().operationIds().includes(call.operationId) });
  const send = spyTool("send", { reconcile: landed(() => send) });
  const note = spyTool("note", { approval: false, reconcile: landed(() => note) });
  const price = { input: 0, output: 100 };
  const usage = { input: 0, output: 100 };
  const spent = { cents: 0 };
  const model = (reply) => scriptedModel((turn) => ++spent.cents && { ...reply(turn), usage }, { price });
  const helper = agent({
    name: "helper",
    instructions: "",
    tools: [note],
    budget: { perStep: { outputTokens: 100 } },
    model: model(({ input, turn }) => (turn === 1 ? calls(["note", { n: Number(input) }]) : { text: input })),
  });
  async function payment(thread, step) {
    const early = await Promise.race([step.waitFor("paid", { thread }), step.run("peek", () => {})]);
    if (early) return early;
    await step.run("remind", () => {});
    return step.waitFor("paid", { thread });
  }
  const job = workflow({
    name: "job",
    tools: [send],
    model: model(({ input }) => ({ text: input })),
    budget: { usd, perStep: { outputTokens: 100 } },
    waitsFor: { paid: event("paid", { thread: ({ n }) => n }) },
    run: (list, step) =>
      step.each("all", list, { key: (n) => n, concurrency: 3, together: list[0] === 1 }, async (n, step) => {
        const [echo] = await Promise.all([
          AWAITED.includes(n)
            ? payment(n, step)
            : n % 3 === 0
              ? step.agent("help", helper, String(n))
              : step.model("echo", { instructions: "", input: n }),
          Promise.race([step.run("look", () => n), step.sleep("give up", "1h")]),
        ]);
        await step.tool(send, { n, echo: Number(echo) });
      }),
  });
  return { app: defineApp({ agents: [helper], workflows: [job] }), send, note, spent };
}

/** Takes both runs to their ends, with each fault at the commit of its number. */
async function endure(app, faults) {
  let [now, commits] = [Date.UTC(2027, 0, 1), 0];
  const store = sqliteStore(":memory:", { now: () => now });
  const woken = [];
  const problems = [];
  const services = {
    store,
    blobs: memoryBlobs(),
    now: () => now,
    signal: async (signals) => woken.push(...signals.filter(({ kind, at }) => kind === "run" && !at)) >= 0,
    log() {},
    secret: "s".repeat(32),
    publicUrl: "http://localhost",
    parallelReads: 4,
    stepMs: () => 0,
  };
  const outside = createRuntime(app, {}, services);
  const ids = [];
  for (const value of LISTS) {
    const occurrence = { input: { value }, context: {}, trigger: { kind: "api", by: "operator" }, once: [] };
    ids.push((await acceptOccurrence(outside, outside.agents.get("job"), occurrence)).id);
  }

  const unpaid = [...AWAITED];
  const arrivals = {
    cancel: () => appendArrival(outside, ids[0], { type: "cancel.requested" }),
    async pay() {
      const n = unpaid.shift();
      if (n)
        await post(outside, "job", mailboxOf("job", "paid", `${n}`), { once: [], json: `${n}`, marks: {} });
    },
    async approve() {
      for (const id of ids) {
        const { state } = await loadRun(outside, id);
        for (const { id, digest, rows, input } of state ? openApprovals(state) : []) {
          const except = rows?.filter((row) => row.input.n === UNTICKED).map((row) => row.digest);
          const decision = input?.n === UNTICKED ? "deny" : "approve";
          // Two workers' commits can bring the same decision.
          await decide(outside, id, "operator", { decision, digest, except }).catch(({ code }) =>
            expect(code).toBe("closed"),
          );
        }
      }
    },
  };

  let worker;
  function boot() {
    let isDead = false;
    const crash = () => {
      isDead = true;
      boot();
    };
    const alive = (result = undefined) => (isDead ? Promise.reject(new Error("crashed")) : result);
    async function commit(given) {
      await alive();
      const fault = faults.get(++commits);
      if (fault === "crash before") crash();
      await arrivals[fault]?.();
      await alive();
      const result = await store.commit(given);
      if (fault === "crash after") crash();
      if (fault === "lost reply") throw new StorageError("No reply.");
      return alive(result);
    }
    const log = (level, message, fields) => isDead || level !== "error" || problems.push([message, fields]);
    const read = async (query) => alive(await store.read(query));
    worker = createRuntime(app, {}, { ...services, log, store: { ...store, commit, read } });
  }
  boot();

  async function work({ runId, agent }) {
    try {
      if ((await takeStep(worker, { runId, agent })) === "more") woken.push({ runId, agent });
    } catch (error) {
      if (!["crashed", "No reply."].includes(error.message)) throw error;
    }
  }
  for (let looks = 0; looks < 400; looks++) {
    if (woken.length === 0) {
      const [next] = await store.due(keys.dueRuns, now + 600_000, 1);
      if (next) {
        now = Math.max(now, next.at + 1);
        woken.push(parseDueMember(next.member));
      } else if ((await store.due(keys.dueRuns, Number.MAX_SAFE_INTEGER, 1)).length === 0) break;
      else await (unpaid.length > 0 ? arrivals.pay() : arrivals.approve());
    }
    await Promise.all(woken.splice(0, 3).map(work));
  }
  const runs = await Promise.all(ids.map((id) => getRun(outside, id)));
  await store.close();
  return { runs, problems };
}

const at = fc.integer({ min: 1, max: 110 });
const some = (kinds, maxLength) =>
  fc.array(fc.tuple(at, fc.constantFrom(...kinds)), { maxLength, size: "max" });

test("crashes, lost replies and arrivals at any commit repeat no write, lose no event and overrun no budget", async () => {
  const plans = fc.tuple(
    some(["crash before", "crash after"], 4),
    some(["pay", "approve"], 20),
    some(["lost reply"], 1),
    some(["cancel"], 1),
  );
  await fc.assert(
    fc.asyncProperty(plans, fc.constantFrom(100, 100, 3), async (plan, cents) => {
      const { app, send, note, spent } = jobs(cents / 100);
      const faults = new Map(plan.flat());
      const { runs, problems } = await endure(app, faults);
      expect(problems).toEqual([]);

      const [sent, noted] = [send, note].map((tool) => tool.inputs().map(({ n }) => n));
      for (const each of [sent, noted]) expect(each).toEqual([...new Set(each)]);
      expect(sent).not.toContain(UNTICKED);
      expect(send.inputs().map(({ echo }) => echo)).toEqual(sent);

      const reported = (list) => runs.flatMap(({ report }) => report[list].map((each) => each.operationId));
      const made = [...send.operationIds(), ...note.operationIds()];
      expect(made).toEqual(expect.arrayContaining(reported("done")));
      expect([...reported("done"), ...reported("uncertain")]).toEqual(expect.arrayContaining(made));

      const charged = runs.map(({ usage }) => Math.round(usage.usd * 100));
      expect(Math.max(...charged)).toBeLessThanOrEqual(cents);
      expect(spent.cents).toBeLessThanOrEqual(charged[0] + charged[1]);

      // The cancelled run may have taken an event that the other then waits for.
      const [first, second] = runs.map(({ status }) => status);
      const ends = cents === 100 ? ["succeeded"] : ["succeeded", "stopped"];
      if (first === "cancelled") expect([...ends, "waiting"]).toContain(second);
      else expect(ends).toEqual(expect.arrayContaining([first, second]));
      if (first === "succeeded" && second === "succeeded")
        expect(sent.toSorted()).toEqual([1, 2, 3, 4, 6, 7, 8]);
    }),
    { seed: Number(process.env.SEED ?? 6), numRuns: Number(process.env.RUNS ?? 30), endOnFailure: true },
  );
});
