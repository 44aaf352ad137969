import { scriptedModel, testApp, withModel } from "belay-agents/testing";
import { onTestFinished, vi } from "vitest";

export const WEBHOOK_SECRET = `whsec_${btoa("a secret for the examples' tests")}`;

/** Starts an example on a script and a stand-in, both of which end with the test. */
export async function startExample(name, script, { standIn, env, startAt = undefined }) {
  for (const [key, value] of Object.entries(env)) vi.stubEnv(key, value);
  const { default: config } = await import(`../../examples/${name}/belay.config.ts`);
  const app = await testApp(withModel(config, scriptedModel(script)), { startAt });
  onTestFinished(async () => {
    await app.close();
    await standIn.stop();
    vi.unstubAllEnvs();
  });
  return app;
}

export const call = (name, input = {}) => ({ calls: [{ name, input }] });

/** A model that makes these calls, and then gives one answer whatever it is told. */
export const insisting =
  (answer, ...replies) =>
  ({ turn }) =>
    replies[turn - 1] ?? JSON.stringify(answer);

export const problemsOf = (run) => run.report.checks.flatMap(({ problem }) => problem ?? []);

/** What the model was told of each call to a tool. */
export const resultsOf = async (app, run, tool) =>
  (await app.trace(run.id)).flatMap((entry) =>
    entry.type === "call.finished" && entry.tool === tool ? [`${entry.outcome}: ${entry.result.text}`] : [],
  );

export async function decideOpen(app, decision, by) {
  const [approval] = await app.approvals();
  await app.decide(approval, decision, { by });
  return app.settled(approval.runId);
}
