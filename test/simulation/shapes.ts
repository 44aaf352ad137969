import {
  type Agent,
  agent,
  event,
  type Model,
  StepError,
  subagents,
  type Tool,
  workflow,
} from "../../src/index.ts";
import type { Steps } from "../../src/workflows/types.ts";
import { eventIn } from "./books.ts";
import { judge } from "./checks/done.ts";
import type { CallPlan } from "./schedule.ts";
import type { World } from "./world.ts";

/** What every shape of the job is given. */
type Parts = Pick<Parameters<typeof agent>[0], "name" | "on" | "budget"> & { model: Model; tools: Tool[] };

const instructions = "Handle the event.";

/** The ways in which an event's calls can be made. The first agent of each takes the events. */
export const SHAPES = {
  "an agent": (_, parts) => [agent({ ...parts, instructions })],

  /** The provider gives its model a small window. */
  "an agent that compacts": (_, parts) => [agent({ ...parts, instructions })],

  "a checked agent": (world, parts) => [
    agent({
      ...parts,
      instructions,
      done: [
        { name: "reviewed", review: "It is right." },
        {
          name: "looked at",
          run: (_, { runId }) => world.host.request("hook", () => judge(world, runId, "code")),
        },
      ],
    }),
  ],

  /** The senders give every event the same key. */
  "a thread": (_, parts) => [agent({ ...parts, instructions })],

  /** Each turn's calls are made by a child. */
  subagents: (_, parts) => [agent({ ...parts, instructions, use: [subagents()] })],

  "a workflow": (world, parts) => [
    workflow({
      ...parts,
      async run(input, step) {
        for (const [turn, plans] of turnsOf(world, input).entries()) {
          await askModel(step, input);
          await Promise.all(
            plans.map((plan, at) => callTool(world, parts, step, plan, `${turn}-${at}`).catch(carryOn)),
          );
        }
      },
    }),
  ],

  /** All runs have the same keys. */
  "bulk work": (world, parts) => [
    workflow({
      ...parts,
      async run(input, step) {
        const plans = turnsOf(world, input).flat();
        // Calls share a table only if they share a tool and a rule.
        const like = { tool: plans[0]?.tool, amount: plans[0]?.amount };
        const items = plans.map((plan, key) => ({ plan: key < 3 ? { ...plan, ...like } : plan, key }));
        await step.each(
          "all",
          items,
          { key: ({ key }) => key, concurrency: 2 },
          async ({ plan, key }, step) => {
            if (key % 2 === 1) await askModel(step, input);
            await callTool(world, parts, step, plan, `${key}`, `item ${key}`);
          },
        );
      },
    }),
  ],

  /** Its first waits race a sleep, and go on after they have lost. It returns the payloads that it has used. */
  "a workflow that waits": (world, parts) => [
    workflow({
      ...parts,
      waitsFor: { paid: event("paid", { thread: () => "" }) },
      async run(input, step) {
        const used: unknown[] = [];
        const wait = (timeout: "1h" | "5h") => step.waitFor("paid", { thread: nameIn(input), timeout });
        for (const [turn, [plan]] of turnsOf(world, input).entries()) {
          const payload = await Promise.race([wait("1h"), step.sleep("patience", "30s")]);
          if (payload !== undefined) used.push(payload);
          await callTool(world, parts, step, plan, `${turn}`).catch(carryOn);
          await step.sleep("rest", "20s");
        }
        for (let payload = await wait("5h"); payload !== undefined; payload = await wait("5h"))
          used.push(payload);
        return used;
      },
    }),
  ],

  "a workflow of agents"(world, { tools, ...parts }) {
    const { model, budget } = parts;
    const worker = agent({
      name: "worker",
      model,
      tools,
      instructions,
      budget: { perStep: budget?.perStep },
    });
    const job = workflow({
      ...parts,
      async run(input, step) {
        const work = (part: number) =>
          step.agent("work", worker, `${nameIn(input)} part-${part}`).catch(carryOn);
        await Promise.all(turnsOf(world, input).map((_, part) => work(part)));
      },
    });
    return [job, worker];
  },
} satisfies Record<string, (world: World, parts: Parts) => Agent[]>;

const nameIn = (input: unknown): string => `event-${eventIn(JSON.stringify(input))}`;

const turnsOf = (world: World, input: unknown): CallPlan[][] =>
  world.schedule.events[eventIn(nameIn(input))]?.turns ?? [];

function carryOn(error: unknown): void {
  if (!(error instanceof StepError)) throw error;
}

const askModel = (step: Steps, input: unknown) =>
  step.model("note", { instructions, input: `${nameIn(input)} note` }).catch(carryOn);

function callTool(world: World, { tools }: Parts, step: Steps, plan: CallPlan, place: string, key?: string) {
  const input = { ref: `call-${step.runId.slice(-6)}-${place}`, amount: plan.amount };
  // The code is replayed.
  if (!world.books.calls.has(input.ref)) world.books.propose(step.runId, input, plan, key);
  return step.tool(tools.find(({ name }) => name === plan.tool) as Tool, input);
}
