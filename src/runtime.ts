import { readStoredTool } from "./calls/read-stored.ts";
import type { Mailer, SlackSettings } from "./channels/channel.ts";
import type { Notify } from "./channels/notify.ts";
import { checkReachable } from "./channels/reachable.ts";
import type { Agent } from "./definitions/agent.ts";
import type { App } from "./definitions/app.ts";
import { type Env, SetupError } from "./definitions/setup-error.ts";
import type { Tool } from "./definitions/tool.ts";
import type { ModelClient, ToolSpec } from "./model/model.ts";
import { type JournalCache, journalCache } from "./run/journal.ts";
import type { Blobs } from "./storage/blobs.ts";
import type { Store } from "./storage/store.ts";
import type { RecordMemory } from "./triggers/deliveries.ts";
import type { EventTrigger } from "./triggers/events/event.ts";
import { type Listener, listenersByName } from "./triggers/listeners.ts";
import type { Cron } from "./triggers/schedules/cron.ts";
import type { SchedulerMemory } from "./triggers/schedules/scheduler.ts";
import type { Webhook } from "./triggers/webhook.ts";
import { shortDigest } from "./util/hash.ts";
import type { Log } from "./util/log.ts";
import { byteLength } from "./util/text.ts";

/** Asks for a run or the schedules to be looked at, or a notice to be sent. Losing or repeating one is harmless. */
export type Signal =
  | { kind: "run"; runId: string; agent: string; first?: boolean; at?: number; dedupeId?: string }
  | { kind: "schedules"; at: number; dedupeId?: string }
  | { kind: "notice"; noticeId: string; at?: number };

/** What a host provides. */
export interface Services {
  store: Store;
  blobs: Blobs;
  /** Hands signals to the engine. Resolves to false, and never rejects, if it could not. */
  signal(signals: Signal[]): Promise<boolean>;
  /** Sends an event for the user's own Inngest functions. It resolves as `signal` does. */
  publish?(event: { name: string; id: string; data: object }): Promise<boolean>;
  now(): number;
  log: Log;
  notify?: Notify;
  /** In development and tests: `notify` stands in for any channel that is not set up. */
  outbox?: boolean;
  slack?: SlackSettings;
  mailer?: Mailer;
  /** Signs links. */
  secret: string;
  publicUrl: string;
  /** How many reads of one turn run at once. */
  parallelReads: number;
}

/** An agent with its model connected, and with what every turn needs worked out once. */
export interface ReadyAgent extends Agent {
  client: ModelClient;
  toolsByName: Map<string, Tool<unknown>>;
  offered: { specs: ToolSpec[]; bytes: number; digest: string };
}

export interface Runtime extends Services {
  app: App;
  agents: Map<string, ReadyAgent>;
  /** The agents' triggers, by name. */
  hooks: Map<string, Listener<Webhook<unknown>>[]>;
  schedules: Map<string, Listener<Cron<unknown>>[]>;
  events: Map<string, Listener<EventTrigger<unknown>>[]>;
  journals: JournalCache;
  schedulerMemory: SchedulerMemory;
  recordMemory: RecordMemory;
}

export function createRuntime(app: App, env: Env, services: Services): Runtime {
  const agents = app.agents.map((agent) => prepare(agent, env, services));
  const rt: Runtime = {
    ...services,
    app,
    agents: new Map(agents.map((agent) => [agent.name, agent])),
    hooks: listenersByName("webhook", agents),
    schedules: listenersByName("cron", agents),
    events: listenersByName("event", agents),
    journals: journalCache(),
    schedulerMemory: { lookAt: 0, startedAt: services.now() },
    recordMemory: { written: 0, minute: 0, unverified: new Map() },
  };
  checkReachable(rt);
  return rt;
}

function prepare(agent: Agent, env: Env, services: Services): ReadyAgent {
  const client = agent.model.connect(env);
  const oneToken = { input: 1, cachedInput: 0, cacheWrite: 0, output: 1 };
  if (agent.budget.needsPrice && client.cost(oneToken, services.now()) === null) {
    throw new SetupError(
      `agent "${agent.name}": a usd budget can't be kept, since the price of "${agent.model.name}" is unknown. ` +
        `Give it, in USD a million tokens: openai("${agent.model.name}", { price: { input: 1, output: 4 } }).`,
    );
  }
  const tools = [...agent.tools, readStoredTool(services.blobs)];
  const specs = tools.map((tool) => tool.spec);
  return {
    ...agent,
    client,
    toolsByName: new Map(tools.map((tool) => [tool.name, tool])),
    offered: { specs, bytes: byteLength(JSON.stringify(specs)), digest: shortDigest(specs) },
  };
}
