import type { App, RunView } from "belay-agents";
import { narrateReport } from "belay-agents/client";
import { type Script, scriptedModel, type TestApp, testApp, withModel } from "belay-agents/testing";
import { type FollowOptions, follow } from "./follow.ts";
import { serveLocally } from "./serve.ts";

export interface DemoOptions {
  /** What the config reads from `process.env`, such as a stand-in's address. It is set before `config`. */
  env?: Record<string, string>;
  config(): Promise<{ default: App }>;
  /** Stands in for every model unless `OPENAI_API_KEY` is set. Leave it out if the app has no model. */
  script?: Script;
  /** The time on the app's clock as it starts. Now by default. */
  startAt?: string;
  /** Says what is a stand-in, and what is set to go wrong. */
  intro: string;
  play(demo: Demo): Promise<void>;
}

export interface Demo {
  app: TestApp;
  /** Each starts a run, and resolves to its id. */
  webhook(name: string, payload: unknown): Promise<string>;
  request(agent: string, input: unknown, context?: Record<string, unknown>): Promise<string>;
  /** Prints a run's steps, its approval links and its report. */
  follow(runId: string, options?: FollowOptions): Promise<RunView>;
}

/** A new signing secret for a webhook. */
export const webhookSecret = (): string => `whsec_${btoa(crypto.randomUUID())}`;

/** Serves an app from memory, plays a story on it, and exits: with 0 if every run that it followed succeeded. */
export async function runDemo({ env, config, script, startAt, intro, play }: DemoOptions): Promise<never> {
  const { OPENAI_API_KEY, OPENAI_BASE_URL, PORT = "0" } = process.env;
  Object.assign(process.env, env);
  const { default: real } = await config();
  if (script && OPENAI_API_KEY) console.log("Model: a real one, with your OPENAI_API_KEY.");
  else if (script) console.log("Model: a scripted one, since OPENAI_API_KEY is not set.");

  const { url } = await serveLocally(
    {
      async fetch(request) {
        const body = request.body && (await request.arrayBuffer());
        return app.fetch(request.url, { method: request.method, headers: request.headers, body });
      },
    },
    Number(PORT),
  );
  const token = crypto.randomUUID();
  const served: App = { ...real, tokens: { ...real.tokens, demo: { role: "operate", secret: [token] } } };
  // Only these variables: the demo must not touch a Slack or a mail server that the shell happens to name.
  const app = await testApp(script && !OPENAI_API_KEY ? withModel(served, scriptedModel(script)) : served, {
    env: { OPENAI_API_KEY, OPENAI_BASE_URL, BELAY_PUBLIC_URL: url },
    startAt,
  });
  console.log(`Belay is on ${url}. ${intro}`);
  console.log(`Its console is there too, while the demo runs. Sign in with ${token}\n`);

  const runs: RunView[] = [];
  await play({
    app,
    webhook(name, payload) {
      console.log(`webhook   signed and sent: ${JSON.stringify(payload)}`);
      return runIdIn(app.deliver(name, payload));
    },
    request(agent, input, context) {
      console.log(`request   ${JSON.stringify(input)}`);
      return runIdIn(app.api("/v1/runs", { agent, input, context }));
    },
    async follow(runId, options) {
      const run = await follow(app, runId, options);
      console.log(`\n${narrateReport(run).join("\n")}`);
      runs.push(run);
      return run;
    },
  });
  await app.close();
  for (const entry of app.logs) if (entry.level === "error") console.error(JSON.stringify(entry));
  process.exit(runs.every(({ status }) => status === "succeeded") ? 0 : 1);
}

async function runIdIn(reply: Promise<Response>): Promise<string> {
  const body: { id?: string } = await (await reply).json();
  if (!body.id) throw new Error(`No run was started: ${JSON.stringify(body)}`);
  return body.id;
}
