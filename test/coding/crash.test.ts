import { existsSync, mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../support/apps.ts";
import { deploy } from "../support/deployment.ts";
import { folder, newRepository, scriptedAgent } from "./setup.ts";

test("a served app that is killed mid-task leaves nothing running, and goes on from the last snapshot", async () => {
  const agent = scriptedAgent(async (a) => {
    if (a.session > 1) {
      await a.cost(0.2);
      return a.say(a.shell("ls"));
    }
    await a.cost(0.3);
    await a.write("saved.txt", "saved\n");
    await a.released();
    a.shell("touch asked.txt");
    a.daemon();
    await a.ask("echo deploy", {
      meanwhile() {
        a.shell("touch lost.txt");
        a.log("deploying", true);
        return a.hang();
      },
    });
  });
  const TMPDIR = folder();
  const [stale, inUse] = ["stale", "in-use"].map((name) => join(TMPDIR, `belay-worktree-${name}`));
  for (const each of [stale, inUse]) mkdirSync(each);
  utimesSync(stale, 0, 0);
  const app = await deploy("../../coding/served-app.ts", {
    REPO: newRepository().path,
    PROGRAM: JSON.stringify(agent.program),
    TMPDIR,
  });
  onTestFinished(app.stop);
  async function decide(kind, decision) {
    const approval = await eventually(async () => {
      const { items } = await app.api("/approvals");
      expect(items).toMatchObject([{ kind }]);
      return items[0];
    });
    await app.api(`/approvals/${approval.id}/decision`, { decision, digest: approval.digest });
  }

  const id = await app.start("coder");
  await eventually(async () =>
    expect(await (await app.request(`/runs/${id}/artifacts/changes.patch`)).text()).toContain("+saved"),
  );
  agent.release();
  await decide("action", "approve");
  await eventually(() => expect(agent.logged("deploying")).toHaveLength(1));
  expect(agent.leftovers()).toHaveLength(3);
  await app.kill();
  await eventually(() => expect(agent.leftovers()).toEqual([]));

  await app.restart();
  await decide("outcome", "happened");
  const run = await app.ended(id);
  expect(run).toMatchObject({
    status: "succeeded",
    output: "README.md\nasked.txt\nsaved.txt\n",
    usage: { usd: 0.5, estimated: true, turns: 2 },
    report: { done: [{ input: { title: "echo deploy" }, confirmedBy: "operator" }], uncertain: [] },
  });
  expect(agent.logged("prompt")[1]).toMatch(
    /earlier session.*Write saved.txt: completed.*echo deploy: It happened/s,
  );
  const starts = (await app.trace(id)).filter(({ type }) => type === "outside.started");
  expect(starts.map(({ usd }) => usd)).toEqual([1, 0.7]);
  expect([stale, inUse].map(existsSync)).toEqual([false, true]);
});

test("a run whose agent is gone after a crash still settles its reservation", async () => {
  const agent = scriptedAgent((a) => a.hang());
  const env = { REPO: newRepository().path, PROGRAM: JSON.stringify(agent.program) };
  const app = await deploy("../../coding/served-app.ts", env);
  onTestFinished(app.stop);
  const id = await app.start("coder");
  await eventually(() => expect(agent.logged("prompt")).toHaveLength(1));
  await app.kill();
  await app.restart({ NAME: "other" });
  expect(await app.ended(id)).toMatchObject({ status: "failed", usage: { usd: null } });
  expect((await app.trace(id)).at(-2)).toMatchObject({ type: "outside.ended", crashed: "worker" });
});
