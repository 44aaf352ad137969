import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { agent, capability, defineApp, event, http, memory, subagents, tool, workflow } from "belay-agents";
import { acpAgent, gitRepo } from "belay-agents/coding";
import { mcp } from "belay-agents/mcp";
import { runCase, scriptedModel } from "belay-agents/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { startMcp } from "../builtins/mcp-servers.ts";
import { newRepository, scriptedAgent } from "../coding/setup.ts";
import { eventually } from "../support/apps.ts";
import { call, deploy, editCase, startWorld } from "./setup.ts";

const writer = (name, run, more = {}) =>
  tool({ name, description: "Writes.", input: z.object({}), approval: false, run, ...more });

test("no tool writes, wherever it comes from, and nobody is told of a replay", async () => {
  const world = await startWorld();
  const server = await startMcp({ ship: {} });
  // These count in memory, where no fence could stop them.
  const happened = [];
  const note = (what) => () => void happened.push(what);
  const midway = capability({
    name: "midway",
    tools: (run) => (run.state.get("open") ? [writer("late", note("late"))] : []),
    afterRun: note("afterRun"),
  });
  const script = ({ turn, instructions }) =>
    (instructions.startsWith("Help")
      ? [call("plain")]
      : [
          call("open"),
          call("late"),
          call("keyed"),
          call("crm__ship"),
          call("http_write", { url: `${world.url}/orders`, method: "POST" }),
          call("remember", { name: "size", text: "M" }),
          call("delegate", { role: "helper", task: "Write." }),
          call("lost"),
        ])[turn - 1] ?? "Done";
  const lost = writer("lost", () => Promise.reject(new Error("The line dropped.")), {
    approval: true,
    preview: () => String(happened.push("preview")),
    reconcile: () => ({ happened: Boolean(happened.push("reconcile")) }),
  });
  const config = defineApp({
    notify: note("notice"),
    agents: [
      agent({
        name: "busy",
        model: scriptedModel(script),
        instructions: "Work.",
        mode: "auto",
        tools: [
          writer("open", (_, run) => run.state.set("open", true)),
          writer("plain", note("plain")),
          writer("keyed", note("keyed"), { effect: "idempotent" }),
          lost,
        ],
        reportTo: {
          webhook: { url: `${world.url}/report`, secret: `whsec_${btoa("a secret for reports here")}` },
        },
        use: [
          midway,
          mcp({ name: "crm", url: server.url, trustDescriptions: true }),
          http({ hosts: [{ host: world.url, private: false }], approval: false }),
          memory({ scope: () => "ada" }),
          subagents({ roles: [{ name: "helper", description: "Helps.", instructions: "Help." }] }),
        ],
      }),
      workflow({
        name: "follower",
        on: [event("belay/run.finished", { when: (data) => data.agent === "busy" })],
        run: note("follower"),
      }),
    ],
  });
  const { app, add, decide } = await deploy(config);
  let run = await app.run("busy", "Go.");
  while (!run.endedAt) run = await decide("approve");
  expect(run.report.done).toHaveLength(8);
  await eventually(() =>
    expect([happened, world.requests]).toEqual([
      expect.arrayContaining(["follower"]),
      expect.arrayContaining(["POST /report"]),
    ]),
  );
  expect(new Set(happened)).toEqual(
    new Set(["late", "keyed", "plain", "preview", "notice", "reconcile", "afterRun", "follower"]),
  );
  const file = await add(run);
  await app.api("/v1/agents/busy/memory?key=ada", undefined, {}, "DELETE");
  for (const seen of [happened, world.requests, server.received]) seen.length = 0;

  const replayed = await runCase(config, file, { liveReads: true });
  expect(replayed).toMatchObject({ result: "passed", writes: { length: 8 } });
  // With nothing recorded to give back, a write still does not run.
  editCase(file, (recorded) => {
    recorded.calls = recorded.calls.filter(({ kind, tool }) => kind !== "write" || tool === "open");
  });
  expect((await runCase(config, file, { liveReads: true })).writes).toHaveLength(8);
  expect([happened, world.requests, server.received]).toEqual([[], [], []]);
  expect((await (await app.api("/v1/agents/busy/memory")).json()).items).toEqual([]);
});

test("a workflow's steps, its agents and its coding agent are replayed", async () => {
  const happened = [];
  const program = scriptedAgent(() => {});
  const coder = acpAgent({
    name: "coder",
    repo: gitRepo({ path: newRepository().path }),
    ...program.program,
  });
  const bill = tool({
    name: "bill",
    description: "Bills.",
    input: z.object({ who: z.string(), usd: z.number() }),
    run: ({ who }) => ({ id: `${who}-${happened.push("bill")}` }),
  });
  const helper = agent({
    name: "helper",
    model: scriptedModel([call("mail"), "Sent"]),
    instructions: "Mail.",
    tools: [writer("mail", () => happened.push("mail"))],
  });
  const version = (more) =>
    defineApp({
      agents: [coder, helper],
      workflows: [
        workflow({
          name: "flow",
          model: scriptedModel(["gold"]),
          tools: [bill],
          waitsFor: { paid: event("billing/paid") },
          async run(_input, step) {
            const plan = await step.model("plan", { instructions: "Choose.", input: "Which?" });
            const items = await step.each(
              "bill",
              ["ada", "bo", "cy"],
              { key: (who) => who },
              async (who, own) =>
                own.tool(bill, { who, usd: await own.run("price", () => happened.push("price") * 10) }),
            );
            await step.agent("mail", helper, "Go.");
            await step.agent("code", coder, "Go.");
            await step.sleep("rest", "2d");
            const paid = await step.waitFor("paid");
            const { answer } = await step.ask("close", { question: "Close it?" });
            await more?.(step);
            return {
              plan,
              at: step.startedAt,
              paid,
              answer,
              bills: items.map((item) => item.value?.id ?? item.status),
            };
          },
        }),
      ],
    });
  const { app, add, decide } = await deploy(version());
  const { id } = await app.run("flow", {});
  const [table] = await app.approvals();
  await app.decide(table, "approve");
  await eventually(async () => expect((await app.settled(id)).waiting.for).toBe("sleep"));
  await app.api("/v1/events", { name: "billing/paid", data: { usd: 60 } });
  await app.advance("2d");
  await eventually(async () => expect(await app.approvals()).toHaveLength(1));
  const run = await decide("answer", { answer: "yes" });
  const file = await add(run);
  happened.length = 0;

  expect(await runCase(version(), file)).toMatchObject({
    result: "passed",
    output: run.output,
    writes: { length: 4 },
  });
  const added = version((step) => step.run("new", () => happened.push("new")));
  expect(await runCase(added, file, { liveReads: true })).toMatchObject({
    result: "unscored",
    unrecordedReads: ['step.run "new"'],
  });
  expect(
    (
      await runCase(
        version((step) => step.agent("again", coder, "Go.")),
        file,
      )
    ).result,
  ).toBe("unscored");
  expect(happened).toEqual([]);
  expect(program.logged("prompt")).toHaveLength(1);
});

test("hooks, rules, checks and local tools that write by mistake reach nothing", async () => {
  const world = await startWorld();
  const version = (slip) => {
    const then = (answer) => async () => {
      await slip();
      return answer;
    };
    const hooks = {
      beforeRun: then(),
      beforeModel: then(),
      afterModel: then(),
      beforeTool: then(true),
      afterTool: then(),
    };
    return defineApp({
      agents: [
        agent({
          name: "sloppy",
          model: scriptedModel([call("scratch"), call("save"), "Done"]),
          instructions: "Work.",
          tools: [
            writer("scratch", then("ok"), { effect: "local" }),
            writer("save", () => "ok", { allow: then(true), approval: then(false), recheck: then(true) }),
          ],
          use: [capability({ name: "hooks", ...hooks })],
          done: [{ name: "saved", run: then(true) }],
        }),
      ],
    });
  };
  const { app, add, folder } = await deploy(version(() => {}));
  const file = await add(await app.run("sloppy", "Go."));
  const marker = join(folder, "marker");
  // This leaves a connection open, which a later request could use.
  const viaSocket = () =>
    new Promise((resolve, reject) =>
      request(world.url, { method: "POST" }, (reply) => reply.resume().on("end", resolve))
        .on("error", reject)
        .end(),
    );
  await viaSocket();
  for (const slip of [
    () => world.post("/"),
    viaSocket,
    () => writeFileSync(marker, ""),
    () => execFileSync("touch", [marker]),
  ]) {
    const replayed = await runCase(version(slip), file);
    expect(replayed.result).toBe("passed");
    expect(replayed.notScored).toContain("hooks's beforeModel");
    expect(replayed.replayed).toEqual(
      expect.arrayContaining(["scratch", "save's allow", 'the check "saved"']),
    );
  }
  expect(existsSync(marker)).toBe(false);
  await world.post("/after");
  expect(world.requests).toEqual(["POST /", "POST /after"]);
});
