import type { ReadyAgent } from "../runtime.ts";
import type { EventTrigger } from "./events/event.ts";
import type { Cron } from "./schedules/cron.ts";
import type { Webhook } from "./webhook.ts";

/** What goes in an agent's `on`. */
export type TriggerDefinition<Context> = Webhook<Context> | Cron<Context> | EventTrigger<Context>;

type Kind = TriggerDefinition<unknown>["kind"];
type OfKind<K extends Kind> = Extract<TriggerDefinition<unknown>, { kind: K }>;

export interface Listener<Definition> {
  agent: ReadyAgent;
  trigger: Definition;
}

export const triggersOf = <K extends Kind>(kind: K, { on }: Pick<ReadyAgent, "on">): OfKind<K>[] =>
  on.filter((trigger): trigger is OfKind<K> => trigger.kind === kind);

/** The agents' triggers of one kind, by name. A schedule with no name goes by its agent's. */
export function listenersByName<K extends Kind>(
  kind: K,
  agents: ReadyAgent[],
): Map<string, Listener<OfKind<K>>[]> {
  const all = agents.flatMap((agent) => triggersOf(kind, agent).map((trigger) => ({ agent, trigger })));
  return Map.groupBy(all, ({ agent, trigger }) => (trigger as TriggerDefinition<unknown>).name ?? agent.name);
}
