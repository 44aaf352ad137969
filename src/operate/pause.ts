import { z } from "zod";
import type { Actor } from "../people/tokens.ts";
import { actionChange } from "../records/audit.ts";
import type { RunView } from "../records/view.ts";
import { dueAt, type RunRef, WAKE_PATIENCE_MS } from "../run/due.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { type Change, newCommit } from "../storage/store.ts";
import { HOUR } from "../util/duration.ts";
import { iso } from "../util/text.ts";

export const pause = z.object({ by: z.string(), at: z.string() });

const PAGE = 200;

export async function pauseAgent(rt: Runtime, actor: Actor, agent: string): Promise<void> {
  const key = keys.paused(agent);
  const value = JSON.stringify({ by: actor.name, at: iso(rt.now()) });
  await rt.store.commit(
    newCommit([{ op: "set", key, value }, actionChange(rt, actor, "pause", agent)], [{ is: "absent", key }]),
  );
}

/** Adds the pause that holds a run up, which its journal does not show. */
export async function withPause(rt: Runtime, run: RunView): Promise<RunView> {
  if (run.endedAt) return run;
  // The child of a workflow's step has its agent's name as its role.
  const children = run.children.filter(
    ({ role, status }) => (status === "running" || status === "waiting") && rt.agents.has(role),
  );
  const agents = [...new Set([run.agent, ...children.map(({ role }) => role)])];
  const { values } = await rt.store.read({ values: agents.map(keys.paused) });
  const index = values.findIndex(Boolean);
  const [agent, value] = [agents[index], values[index]];
  return agent && value ? { ...run, paused: { agent, ...pause.parse(JSON.parse(value)) } } : run;
}

/** Sets a paused agent's run aside. Resolves to false if the agent has been resumed meanwhile. */
export async function holdRun(rt: Runtime, run: RunRef, paused: string): Promise<boolean> {
  // The hourly look is for a resume that was cut short.
  const changes: Change[] = [
    { op: "schedule", key: keys.held(run.agent), member: run.runId, at: 0 },
    dueAt(run, rt.now() + HOUR),
  ];
  return (
    (await rt.store.commit(
      newCommit(changes, [{ is: "equal", key: keys.paused(run.agent), value: paused }]),
    )) === "applied"
  );
}

/** Wakes the runs oldest first, and through the agent's throttle. */
export async function resumeAgent(rt: Runtime, actor: Actor, agent: string): Promise<void> {
  const key = keys.held(agent);
  await rt.store.commit(
    newCommit([{ op: "delete", key: keys.paused(agent) }, actionChange(rt, actor, "resume", agent)]),
  );
  for (;;) {
    const runs = (await rt.store.due(key, 0, PAGE)).map(({ member }) => ({ runId: member, agent }));
    const changes = runs.flatMap((run): Change[] => [
      { op: "remove", key, member: run.runId },
      dueAt(run, rt.now() + WAKE_PATIENCE_MS),
    ]);
    const commit = newCommit(changes, [{ is: "absent", key: keys.paused(agent) }]);
    if (runs.length === 0 || (await rt.store.commit(commit)) !== "applied") return;
    await rt.signal(runs.map((run) => ({ kind: "run", ...run, first: true })));
  }
}
