import { z } from "zod";
import { OPERATOR, readRule } from "../approvals/rule.ts";
import type { Notify } from "../channels/notices.ts";
import { describeError } from "../util/text.ts";
import type { Agent } from "./agent.ts";
import { checkOptions, checkUnique, fn, madeBy, name, options } from "./check.ts";
import { SetupError } from "./setup-error.ts";

export interface Person {
  email?: string;
  /** A Slack user id. */
  slack?: string;
}

export interface AppOptions {
  /** Keeps this app's data and functions apart from other apps on the same services. "belay" by default. */
  name?: string;
  agents: readonly Agent[];
  /** Those whom an approval rule can name. */
  people?: Record<string, Person>;
  /** Delivers approval links and alerts. If it throws, it is called again later. */
  notify?: Notify;
}

export interface App {
  kind: "defineApp";
  name: string;
  agents: Agent[];
  people: Record<string, Person>;
  notify?: Notify;
}

const appOptions = options({
  name: name.default("belay"),
  agents: z.array(madeBy<Agent>("agent")).min(1, "list at least one agent."),
  people: z.record(name, options({ email: z.email().optional(), slack: z.string().optional() })).default({}),
  notify: fn<Notify>().optional(),
});

/** Checks the definitions against each other. A config file exports the result as its default. */
export function defineApp(given: AppOptions): App {
  const app = checkOptions("defineApp", appOptions, given);
  const people = Object.keys(app.people);
  if (people.includes(OPERATOR)) {
    throw new SetupError(`defineApp: people: "${OPERATOR}" means the API token's holder. Use another name.`);
  }
  checkUnique(
    "The agent name",
    app.agents.map((agent) => agent.name),
  );
  checkUnique(
    "The webhook name",
    app.agents.flatMap((agent) => agent.on.map((hook) => hook.name)),
  );
  for (const tool of app.agents.flatMap((agent) => agent.tools)) {
    try {
      if (typeof tool.approval !== "function") readRule(tool.approval, people);
    } catch (error) {
      throw new SetupError(`tool "${tool.name}": ${describeError(error)}`);
    }
  }
  return { ...app, kind: "defineApp" };
}
