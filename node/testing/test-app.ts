import { isDeepStrictEqual } from "node:util";
import type { Decided, DecisionRequest } from "../../src/approvals/decide.ts";
import { decide } from "../../src/approvals/decide.ts";
import { linkFor } from "../../src/approvals/links.ts";
import type { ApprovalView } from "../../src/approvals/view.ts";
import type { Notice } from "../../src/channels/notify.ts";
import type { App } from "../../src/definitions/app.ts";
import type { Env } from "../../src/definitions/setup-error.ts";
import { OPERATOR } from "../../src/people/identity.ts";
import type { RunView } from "../../src/records/view.ts";
import { type Entry, parseEntry } from "../../src/run/entries.ts";
import { readSettings } from "../../src/settings.ts";
import { type Duration, duration, SECOND } from "../../src/util/duration.ts";
import { logFrom } from "../../src/util/log.ts";
import { sleep } from "../../src/util/time.ts";
import { startHost } from "../host.ts";
import { openMailer } from "../mailer.ts";
import { sqliteStore } from "../sqlite-store.ts";
import { memoryBlobs } from "./memory-blobs.ts";
import { untriedNotices } from "./notices.ts";
import { type Delivery, signWebhook } from "./sign-webhook.ts";

/** A whole app in memory, with a clock that a test can move. It takes the same path as a served one. */
export interface TestApp {
  /** Starts a run, and resolves once it has settled. */
  run(agent: string, input?: unknown, context?: Record<string, unknown>): Promise<RunView>;
  /** Resolves once a run has ended, or waits for a person or for more than a moment, and notices have been tried. */
  settled(runId: string): Promise<RunView>;
  /** Signs a payload as the webhook's sender would, and delivers it. */
  deliver(webhook: string, payload: unknown, delivery?: Delivery): Promise<Response>;
  approvals(): Promise<ApprovalView[]>;
  /** Decides as the operator, or as the person `by`. Rejects if the decision is refused. */
  decide(
    approval: ApprovalView,
    decision: DecisionRequest["decision"],
    options?: DecideOptions,
  ): Promise<Decided>;
  link(approval: ApprovalView, person: string): string;
  trace(runId: string): Promise<Entry[]>;
  /** Gives work that is under way a moment to finish, moves the clock on, and wakes what has come due. Of the slots that it passes, the latest runs. */
  advance(by: Duration): Promise<void>;
  /** Calls the API with its token. With a body, the request is a POST by default. */
  api(path: string, body?: unknown, headers?: Record<string, string>, method?: string): Promise<Response>;
  /** Makes any request, with no credential added. */
  fetch(path: string, init?: RequestInit): Promise<Response>;
  /** Every notice so far, and every log line. */
  outbox: Notice[];
  logs: Record<string, unknown>[];
  close(): Promise<void>;
}

export interface TestAppOptions {
  env?: Env;
  /** The time on the app's clock as it starts. Now by default. */
  startAt?: Date | string;
}

export interface DecideOptions {
  by?: string;
  input?: unknown;
  /** The digests of the rows to leave out of a table. */
  except?: string[];
  note?: string;
  answer?: string;
}

const URL_BASE = "http://localhost";
/** A retry that is closer than this is waited for. */
const A_MOMENT_MS = 3 * SECOND;
const POLL_MS = 5;

async function waitWhile(isBusy: () => boolean | Promise<boolean>, patienceMs: number): Promise<void> {
  for (let waited = 0; waited < patienceMs && (await isBusy()); waited += POLL_MS) await sleep(POLL_MS);
}

/** `env` is for models, Slack and mail, and `process.env` is not read: a test never reaches a real service unasked. */
export async function testApp(app: App, { env = {}, startAt }: TestAppOptions = {}): Promise<TestApp> {
  let offset = startAt ? new Date(startAt).getTime() - Date.now() : 0;
  if (Number.isNaN(offset)) throw new Error('startAt is not a time. Give one such as "2027-03-14T06:00Z".');
  const now = (): number => Date.now() + offset;
  const outbox: Notice[] = [];
  const logs: TestApp["logs"] = [];
  const settings = readSettings(
    { ...env, BELAY_API_TOKEN: crypto.randomUUID(), BELAY_SECRET: crypto.randomUUID() },
    URL_BASE,
  );
  const { handler, driver, sweep, keepHouse, close } = await startHost(app, {
    env,
    settings,
    store: sqliteStore(":memory:", { now }),
    blobs: memoryBlobs(),
    mailer: await openMailer(settings),
    now,
    log: logFrom(settings.logLevel, (level, message, fields) => logs.push({ ...fields, level, message })),
    outbox: true,
    notify(notice, options) {
      outbox.push(notice);
      return notice.kind === "report" ? undefined : app.notify?.(notice, options);
    },
  });
  const rt = handler.runtime;
  // The host's first sweep must be over before the clock can jump, or a slot would be looked at twice.
  await sweep();

  const fetch: TestApp["fetch"] = (path, init) => handler.fetch(new Request(new URL(path, URL_BASE), init));
  const api: TestApp["api"] = (path, body, headers, method) =>
    fetch(path, {
      method,
      headers: { authorization: `Bearer ${settings.apiToken}`, ...headers },
      ...(body !== undefined && { method: method ?? "POST", body: JSON.stringify(body) }),
    });
  async function succeeded(path: string, body?: unknown): Promise<Response> {
    const response = await api(path, body);
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return response;
  }
  const json = async <T>(path: string, body?: unknown): Promise<T> => (await succeeded(path, body)).json();

  const idle = (patienceMs: number): Promise<void> => waitWhile(() => !driver?.idle(), patienceMs);

  const hanging = new Set<string>();
  /** Resolves to whether there were any. One that hangs is waited for only once. */
  async function awaitNotices(): Promise<boolean> {
    const unsent = async (): Promise<string[]> =>
      (await untriedNotices(rt)).filter((each) => !hanging.has(each));
    if ((await unsent()).length === 0) return false;
    await waitWhile(async () => (await unsent()).length > 0, A_MOMENT_MS);
    for (const each of await unsent()) hanging.add(each);
    return true;
  }

  async function settled(runId: string): Promise<RunView> {
    for (let beforeNotices: RunView | undefined; ; ) {
      await sleep(POLL_MS);
      // Reading a long run's journal at every poll would slow the run itself.
      await idle(20 * POLL_MS);
      const run = await json<RunView>(`/v1/runs/${runId}`);
      if (!run.endedAt && !(run.waiting && Date.parse(run.waiting.until) > now() + A_MOMENT_MS)) continue;
      // A notice can move the run on, as when `notify` decides.
      if (isDeepStrictEqual(run, beforeNotices) || !(await awaitNotices())) return run;
      beforeNotices = run;
    }
  }

  return {
    run: async (agent, input, context) =>
      settled((await json<{ id: string }>("/v1/runs", { agent, input, context })).id),
    settled,
    deliver: async (name, payload, delivery) =>
      fetch(`/hooks/${name}`, await signWebhook(app, name, payload, { now: now(), ...delivery })),
    approvals: async () => (await json<{ items: ApprovalView[] }>("/v1/approvals?limit=200")).items,
    decide: ({ id, digest }, decision, { by = OPERATOR, ...rest } = {}) =>
      decide(rt, id, by, { decision, digest, ...rest }),
    link: ({ id }, person) => linkFor(rt, { approvalId: id, person }),
    trace: async (runId) =>
      (await (await succeeded(`/v1/runs/${runId}/trace`)).text()).trimEnd().split("\n").map(parseEntry),
    async advance(by) {
      // A jump would run out the lease or the claim of whatever is under way, and it would be done twice.
      await idle(A_MOMENT_MS);
      offset += duration.parse(by);
      await sweep();
      await keepHouse();
    },
    api,
    fetch,
    outbox,
    logs,
    close,
  };
}
