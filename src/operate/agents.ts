import { z } from "zod";
import { effect } from "../definitions/tool.ts";
import type { ReadyAgent, Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import type { TriggerDefinition } from "../triggers/listeners.ts";
import { iso } from "../util/text.ts";
import { pause } from "./pause.ts";

const triggerView = z.object({
  kind: z.enum(["webhook", "cron", "event"]),
  name: z.string().describe("As its deliveries have it."),
  awaitedAs: z.string().optional().describe("Set if it answers a workflow's wait, and starts no run."),
  url: z.string().optional(),
  expression: z.string().optional(),
  timezone: z.string().optional(),
  nextSlots: z.array(z.string()).optional(),
});

const jsonSchema = z.record(z.string(), z.unknown());

export const agentView = z.object({
  name: z.string(),
  kind: z.enum(["agent", "workflow", "outside"]),
  model: z.string().nullable(),
  mode: z.enum(["suggest", "ask", "auto"]),
  accept: z.enum(["checks", "person"]),
  paused: pause.nullable(),
  triggers: z.array(triggerView),
  tools: z.array(z.object({ name: z.string(), effect })),
  checks: z.array(z.string()),
  budget: z.object({
    usd: z.number(),
    turns: z.number(),
    toolCalls: z.number(),
    time: z.number(),
    usdPerDay: z.number().optional(),
  }),
  context: jsonSchema.describe("A JSON Schema, as is `input`, which only a workflow has."),
  input: jsonSchema.optional(),
});
export type AgentView = z.infer<typeof agentView>;

const NEXT_SLOTS = 3;

export async function describeAgents(rt: Runtime): Promise<AgentView[]> {
  const agents = [...rt.agents.values()];
  const { values } = await rt.store.read({ values: agents.map(({ name }) => keys.paused(name)) });
  return agents.map((agent, index) => ({
    ...describe(rt, agent),
    paused: JSON.parse(values[index] ?? "null"),
  }));
}

const schemaOf = (schema: z.ZodType): Record<string, unknown> =>
  z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });

function describe(rt: Runtime, agent: ReadyAgent): Omit<AgentView, "paused"> {
  const { name, model, mode, accept, input, budget } = agent;
  const { usd, turns, toolCalls, time, perDay } = budget;
  return {
    name,
    kind: input ? "workflow" : agent.drive ? "outside" : "agent",
    model: model?.name ?? null,
    mode,
    accept,
    triggers: agent.on.map((trigger) => describeTrigger(rt, name, trigger)),
    tools: agent.tools.map((tool) => ({ name: tool.name, effect: tool.effect })),
    checks: agent.definitionOfDone?.checks.map((check) => check.name) ?? [],
    budget: { usd, turns, toolCalls, time, usdPerDay: perDay?.usd },
    context: schemaOf(agent.context),
    input: input && schemaOf(input),
  };
}

function describeTrigger(
  rt: Runtime,
  agent: string,
  trigger: TriggerDefinition<unknown>,
): z.infer<typeof triggerView> {
  const { kind, name = agent } = trigger;
  if (trigger.kind !== "cron")
    return {
      kind,
      name,
      awaitedAs: trigger.awaitedAs,
      url: kind === "webhook" ? `${rt.publicUrl}/hooks/${name}` : undefined,
    };
  const nextSlots: string[] = [];
  for (
    let slot = trigger.slots.after(rt.now());
    slot && nextSlots.length < NEXT_SLOTS;
    slot = trigger.slots.after(slot)
  )
    nextSlots.push(iso(slot));
  return { kind, name, expression: trigger.expression, timezone: trigger.timezone, nextSlots };
}
