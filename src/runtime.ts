import { platformSecrets, redactJson, redactor } from "./boundaries/redact.ts";
import type { Mailer, SlackSettings } from "./channels/channel.ts";
import type { Notify } from "./channels/notify.ts";
import { checkReachable } from "./channels/reachable.ts";
import type { App } from "./definitions/app.ts";
import { type ConnectedModel, type ReadyAgent, readyAgent } from "./definitions/ready-agent.ts";
import type { Env } from "./definitions/setup-error.ts";
import type { Tool } from "./definitions/tool.ts";
import { type PageCache, pageCache } from "./records/archive.ts";
import { redactRecord } from "./records/redaction.ts";
import type { Timeline } from "./records/timeline/read.ts";
import { type JournalCache, journalCache } from "./run/journal.ts";
import { type ReadCache, readCache } from "./run/read-cache.ts";
import type { Call, RunState } from "./run/state.ts";
import type { Scope } from "./run/turn.ts";
import type { Blobs } from "./storage/blobs.ts";
import type { Store } from "./storage/store.ts";
import { headerSecrets, type TelemetrySettings } from "./telemetry/settings.ts";
import type { RecordMemory } from "./triggers/deliveries.ts";
import type { EventTrigger } from "./triggers/events/event.ts";
import { type Listener, listenersByName } from "./triggers/listeners.ts";
import type { Cron } from "./triggers/schedules/cron.ts";
import type { SchedulerMemory } from "./triggers/schedules/scheduler.ts";
import type { Webhook } from "./triggers/webhook.ts";
import type { Redact } from "./util/cut.ts";
import type { Log } from "./util/log.ts";
import { Refusal } from "./util/refusal.ts";

/** Asks for a run or the schedules to be looked at, a notice to be sent, or housekeeping to go on. Losing or repeating one is harmless. */
export type Signal =
  | {
      kind: "run";
      runId: string;
      agent: string;
      /** It goes through the agent's throttle. */
      first?: boolean;
      /** It carries on from one that did. */
      counted?: boolean;
      at?: number;
      dedupeId?: string;
    }
  | { kind: "schedules"; at: number; dedupeId?: string }
  | { kind: "housekeeping" }
  | { kind: "notice"; noticeId: string; at?: number };

/** What a host provides. */
export interface Services {
  store: Store;
  blobs: Blobs;
  /** Hands signals to the engine. Resolves to false, and never rejects, if it could not. */
  signal(signals: Signal[]): Promise<boolean>;
  /** Sends an event for the user's own Inngest functions. It resolves as `signal` does. */
  publish?(event: { name: string; id: string; data: object }): Promise<boolean>;
  /** Tells the engine of the app's functions, and begins its schedules. */
  sync?(): Promise<void>;
  /** For how long a step goes on to further turns. Nothing, once the process is stopping. */
  stepMs(): number;
  /** A wake that is further off than this is left to the sweep. */
  wakeHorizonMs?: number;
  now(): number;
  log: Log;
  notify?: Notify;
  /** In development and tests: `notify` stands in for any channel that is not set up. */
  outbox?: boolean;
  slack?: SlackSettings;
  mailer?: Mailer;
  telemetry?: TelemetrySettings;
  /** Signs links. */
  secret: string;
  publicUrl: string;
  /** How many reads of one turn run at once. */
  parallelReads: number;
  /** There, memory is short, and code that is paused in one request can't be resumed in another. */
  inWorker?: boolean;
  /** In an eval: what is called in place of a tool, wherever the tool comes from. */
  standIn?(scope: Scope, call: Call, tool: Tool<unknown>): Tool<unknown>;
}

export type { ConnectedModel, ReadyAgent };

export interface Runtime extends Services {
  app: App;
  /** Hides the secrets that are the same for every run. */
  redact: Redact;
  agents: Map<string, ReadyAgent>;
  /** The agents' triggers, by name. */
  hooks: Map<string, Listener<Webhook<unknown>>[]>;
  schedules: Map<string, Listener<Cron<unknown>>[]>;
  events: Map<string, Listener<EventTrigger<unknown>>[]>;
  journals: JournalCache;
  states: ReadCache<RunState>;
  timelines: ReadCache<Timeline>;
  pages: PageCache;
  /** The workflow runs that this process is taking a step of, and whether each has been woken since. */
  stepping: Map<string, boolean>;
  schedulerMemory: SchedulerMemory;
  recordMemory: RecordMemory;
}

export function createRuntime(app: App, env: Env, services: Services): Runtime {
  const agents = app.agents.map((agent) => readyAgent(agent, env, services));
  const secrets = app.agents.flatMap((agent) =>
    Object.values(agent.secrets).filter((each) => typeof each === "string"),
  );
  const redact = redactor([
    ...secrets,
    ...Object.values(app.tokens).flatMap((token) => token.secret),
    ...platformSecrets(env),
    ...headerSecrets(services.telemetry),
  ]);
  const forLog: Redact = (text) => redactRecord({ app, log: services.log }, redact(text));
  const rt: Runtime = {
    ...services,
    log: (level, message, fields) =>
      services.log(level, forLog(message), fields && { ...redactJson(fields, forLog), runId: fields.runId }),
    redact,
    app,
    agents: new Map(agents.map((agent) => [agent.name, agent])),
    hooks: listenersByName("webhook", agents),
    schedules: listenersByName("cron", agents),
    events: listenersByName("event", agents),
    journals: journalCache(services.inWorker),
    states: readCache(services.inWorker),
    timelines: readCache(services.inWorker),
    stepping: new Map(),
    pages: pageCache(services.inWorker),
    schedulerMemory: { lookAt: 0, startedAt: services.now() },
    recordMemory: { written: 0, minute: 0, unverified: new Map(), appenders: new Map() },
  };
  checkReachable(rt);
  return rt;
}

export function agentNamed({ agents }: Runtime, name: string): ReadyAgent {
  const agent = agents.get(name);
  if (agent) return agent;
  throw new Refusal("not_found", `There is no such agent. The agents are: ${[...agents.keys()].join(", ")}.`);
}
