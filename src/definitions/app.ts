import { z } from "zod";
import { readRule } from "../approvals/rule.ts";
import type { Notify } from "../channels/notify.ts";
import { OPERATOR, type Person, person, samePerson } from "../people/identity.ts";
import { type Token, type Tokens, tokenOptions } from "../people/tokens.ts";
import { triggersOf } from "../triggers/listeners.ts";
import { checkSharedHooks } from "../triggers/webhook.ts";
import { type Duration, duration } from "../util/duration.ts";
import { describeError } from "../util/text.ts";
import { checkOptions, checkUnique, fn, madeBy, name, options } from "./check.ts";
import type { Agent } from "./job.ts";
import { SetupError } from "./setup-error.ts";

/** Where the operator is reached. `slack` is a channel, or a member id. */
export interface Alerts {
  email?: string;
  slack?: string;
}

export interface AppOptions {
  /** Keeps this app's data and functions apart from other apps on the same services. "belay" by default. */
  name?: string;
  agents?: readonly Agent[];
  workflows?: readonly Agent[];
  /** Those whom an approval rule can name. */
  people?: Record<string, Person>;
  /** Gets alerts, and the approvals that are left to the operator. */
  alerts?: Alerts;
  /** A channel of your own for approval links and alerts. If it throws, it is called again later. */
  notify?: Notify;
  /** Tokens beside BELAY_API_TOKEN, by their holders' names. One that is named after a person decides as them. */
  tokens?: Record<string, Token>;
  /** How long a run is kept after its end. 90 days by default, and for ever with `false`. */
  retention?: Duration | false;
  /** Takes from a text what must not be kept: it is applied to finished runs' records, logs and telemetry. */
  redact?: (text: string) => string;
  /** What people's time costs, and how long a review counts for where it can't be timed: a minute by default. */
  review?: { usdPerHour?: number; assumed?: Duration };
}

export interface App {
  kind: "defineApp";
  name: string;
  /** The workflows are among them. */
  agents: Agent[];
  people: Record<string, Person>;
  alerts: Alerts;
  notify?: Notify;
  tokens: Tokens;
  retention: number | false;
  redact?: (text: string) => string;
  review: { usdPerHour?: number; assumed: number };
}

const appOptions = options({
  name: name.default("belay"),
  agents: z.array(madeBy<Agent>("agent")).default([]),
  workflows: z.array(madeBy<Agent>("agent", "workflow")).default([]),
  people: z.record(name, person).default({}),
  alerts: options({ email: z.email().optional(), slack: z.string().min(1).optional() }).default({}),
  notify: fn<Notify>().optional(),
  tokens: tokenOptions,
  retention: z
    .union([z.literal(false), duration], 'give a duration of up to "365d", or false.')
    .prefault("90d"),
  redact: fn<(text: string) => string>().optional(),
  review: options({ usdPerHour: z.number().min(0).optional(), assumed: duration.prefault("1m") }).prefault(
    {},
  ),
})
  .transform(({ agents, workflows, ...rest }) => ({ ...rest, agents: [...agents, ...workflows] }))
  .refine(({ agents }) => agents.length > 0, {
    path: ["agents"],
    error: "list at least one agent or workflow.",
  });

/** Checks the definitions against each other. A config file exports the result as its default. */
export function defineApp(given: AppOptions): App {
  const app = checkOptions("defineApp", appOptions, given);
  const people = Object.entries(app.people);
  for (const [index, [one, each]] of people.entries()) {
    const [other] = people.slice(0, index).find(([, earlier]) => samePerson(earlier, each)) ?? [];
    if (other)
      throw new SetupError(
        `defineApp: people: "${other}" and "${one}" share an address, so one person could vote twice. Keep one.`,
      );
  }
  if (Object.hasOwn(app.people, OPERATOR)) {
    throw new SetupError(`defineApp: people: "${OPERATOR}" means the API token's holder. Use another name.`);
  }
  checkUnique(
    "The agent name",
    app.agents.map((agent) => agent.name),
  );
  checkSharedHooks(app.agents.flatMap((agent) => triggersOf("webhook", agent)));
  const rules = app.agents.flatMap(({ name: agent, tools, budget, leakApproval }) => [
    [`agent "${agent}": leakApproval`, leakApproval] as const,
    [`agent "${agent}": budget.ask`, budget.ask] as const,
    ...tools.flatMap((tool) =>
      typeof tool.approval === "function" ? [] : [[`tool "${tool.name}"`, tool.approval] as const],
    ),
  ]);
  for (const [where, rule] of rules) {
    try {
      readRule(rule, { app, now: 0 });
    } catch (error) {
      throw new SetupError(`${where}: ${describeError(error)}`);
    }
  }
  return { ...app, kind: "defineApp" };
}
