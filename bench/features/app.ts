import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { type Script, type ScriptedOptions, scriptedModel, testApp } from "../../node/testing/index.ts";
import { type AgentOptions, type AppOptions, agent, defineApp, type RunView, tool } from "../../src/index.ts";
import type { Clock } from "./feature.ts";
import { prose } from "./words.ts";

export const ROOMY = { usd: 1000, turns: 10_000, toolCalls: 20_000 };

export const look = tool({
  name: "look",
  description: "Read a record.",
  effect: "read",
  input: z.object({ n: z.number(), words: z.number().default(100) }),
  run: ({ n, words }) => prose(n, words),
});

export const pay = tool({
  name: "pay",
  description: "Pay an invoice.",
  effect: "write",
  approval: true,
  input: z.object({ n: z.number(), memo: z.string() }),
  run: ({ n }) => `paid ${n}`,
});

export const calling = (name: string, input: unknown) => ({ calls: [{ name, input }] });

export const clerk = (script: Script, options: Partial<AgentOptions> = {}, model?: ScriptedOptions) =>
  agent({
    name: "clerk",
    instructions: "Help.",
    model: scriptedModel(script, model),
    tools: [look, pay],
    budget: ROOMY,
    ...options,
  });

export async function textOf(asked: Promise<Response>): Promise<string> {
  const response = await asked;
  const text = await response.text();
  assert(response.ok, `${response.status}: ${text.slice(0, 500)}`);
  return text;
}

/** Signs in, and gives a function that gets a page of the console or a path of the API. */
export async function visitor(
  send: (path: string, init?: RequestInit) => Promise<Response>,
  token: string,
): Promise<(path: string) => () => Promise<string>> {
  const session = await send("/v1/session", {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
  });
  const [cookie = ""] = session.headers.get("set-cookie")?.split(";") ?? [];
  return (path) => () => textOf(send(path, { headers: { cookie }, redirect: "manual" }));
}

/** An app in this process, on SQLite in memory. */
export async function inMemory({ after }: Clock, options: AppOptions) {
  const token = crypto.randomUUID();
  const app = await testApp(defineApp({ ...options, tokens: { bench: { secret: token, role: "operate" } } }));
  after(app.close);
  const get = await visitor(app.fetch, token);
  const start = async (agent: string, input?: unknown): Promise<string> =>
    JSON.parse(await textOf(app.api("/v1/runs", { agent, input }))).id;
  /** By the run's row, which costs next to nothing to poll. */
  async function ended(id: string): Promise<RunView> {
    while (!(await get(`/v1/search?q=${id}`)()).includes('"endedAt"')) await sleep(5);
    return JSON.parse(await get(`/v1/runs/${id}`)());
  }
  return { ...app, get, start, ended };
}

export type BenchApp = Awaited<ReturnType<typeof inMemory>>;
