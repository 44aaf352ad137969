import { defineApp, workflow } from "belay-agents";
import { testApp } from "belay-agents/testing";
import { onTestFinished } from "vitest";
import { eventually, PEOPLE } from "../support/apps.ts";

/** An in-memory app with the workflow "job". */
export async function job({ agents = [], startAt = undefined, ...options }) {
  const workflows = [workflow({ name: "job", ...options })];
  const app = await testApp(defineApp({ people: PEOPLE, agents, workflows }), { startAt });
  onTestFinished(app.close);
  const view = async (id) => (await app.api(`/v1/runs/${id}`)).json();
  return {
    ...app,
    view,
    go: (input = undefined, context = undefined) => app.run("job", input, context),
    ended: (id) =>
      eventually(async () => {
        const run = await view(id);
        if (!run.endedAt) throw new Error(`It is ${run.status}: ${run.waiting?.reason}`);
        return run;
      }),
    /** Decides the only open approval, and waits for its run to settle. */
    async answer(decision, decideOptions = undefined) {
      const [approval, ...others] = await app.approvals();
      if (!approval || others.length > 0)
        throw new Error(`There are ${others.length + 1} approvals, or none.`);
      await app.decide(approval, decision, decideOptions);
      return app.settled(approval.runId);
    },
  };
}

export const range = (length) => Array.from({ length }, (_, index) => index + 1);

export const statuses = (results) => results.map(({ status }) => status);
