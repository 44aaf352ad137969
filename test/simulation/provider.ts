import type { Message, Model, ModelFault, ModelReply, ModelRequest } from "../../src/model/model.ts";
import { SECOND } from "../../src/util/duration.ts";
import { eventIn } from "./books.ts";
import { judge } from "./checks/done.ts";
import { checkTranscript } from "./checks/results.ts";
import { never } from "./host.ts";
import type { CallPlan } from "./schedule.ts";
import type { World } from "./world.ts";

const NANOS_A_TOKEN = { input: 1000, output: 10_000 };
const BRIEF_TOKENS = 20;
/** Little more than the tools take. */
const SMALL_WINDOW_TOKENS = 3800;

interface Behaviour {
  /** How much output the provider bills: a little, all that the request allows, or no bill at all. */
  bills: "brief" | "cap" | "nothing";
  finish?: ModelReply["finish"];
  fault?: Omit<ModelFault, "kind" | "cause">;
  hidesUsage?: boolean;
  takesMs?: number;
}

export const MODEL_BEHAVIOURS = {
  replies: { bills: "brief", finish: "complete" },
  "is slow": { bills: "brief", finish: "complete", takesMs: 11 * SECOND },
  "uses its whole cap": { bills: "cap", finish: "complete" },
  "reports no usage": { bills: "cap", finish: "complete", hidesUsage: true },
  "is cut off": { bills: "cap", finish: "cut_off" },
  declines: { bills: "brief", finish: "refused", takesMs: 2 * SECOND },
  "refuses the request for now": {
    bills: "nothing",
    fault: { passing: true, mayBeBilled: false, retryAfterMs: 2 * SECOND },
  },
  "refuses the request for good": { bills: "nothing", fault: { passing: false, mayBeBilled: false } },
  "fails and bills": { bills: "cap", fault: { passing: true, mayBeBilled: true } },
  "hangs and bills": { bills: "cap" },
} satisfies Record<string, Behaviour>;

const nanosFor = (input: number, output: number): number =>
  input * NANOS_A_TOKEN.input + output * NANOS_A_TOKEN.output;

/** A scripted model, whose provider keeps its own bills. It counts a token a byte, the most there can be. */
export function scriptedProvider(world: World): Model {
  const { modelRequests } = world.books;
  const compacts = world.schedule.shape === "an agent that compacts";

  async function serve(request: ModelRequest, between: [number, number]): Promise<ModelReply | ModelFault> {
    const { messages, instructions, tools, maxOutputTokens, purpose, cacheKey: runId } = request;
    checkTranscript(world, runId, messages);
    const { input: task, parent } = world.books.createdOf(runId);
    const event = eventIn(task.text);
    const number = modelRequests.get(runId) ?? 0;
    modelRequests.set(runId, number + 1);
    const name = world.schedule.events[event]?.replies[number] ?? "replies";
    const { bills, finish, fault, hidesUsage, takesMs }: Behaviour = MODEL_BEHAVIOURS[name];
    world.reach(`the model ${name}`);

    const toolBytes = tools.length > 0 ? JSON.stringify(tools).length : 0;
    const input = messages.reduce((sum, each) => sum + bytesIn(each), instructions.length + toolBytes);
    const output = bills === "cap" ? maxOutputTokens : BRIEF_TOKENS;
    if (bills !== "nothing")
      world.books.bills.push({ runId, nanos: nanosFor(input, output), isTurn: !purpose, between });
    if (takesMs) await new Promise((resolve) => world.at(world.now + takesMs, () => resolve(undefined)));
    if (fault) return { kind: "fault", cause: `The scripted model ${name}.`, ...fault };
    if (!finish) return never();

    // Even a reply that is cut off has calls, none of which may run.
    const turn = messages.filter(({ role }) => role === "assistant").length;
    const isReview = parent !== undefined && parent.call === undefined;
    const plans =
      isReview || purpose ? [] : callsFor(world, task.text, compacts ? (request.turn ?? 1) - 1 : turn);
    const calls = plans.map((plan, position) => {
      const id = `call-${runId.slice(-6)}-${number}-${position}`;
      if ("task" in plan) return { id, name: "delegate", arguments: JSON.stringify(plan) };
      const input = { ref: id, amount: plan.amount };
      // A child that starts afresh must not make a write of the one before it.
      const key = parent && `call ${position} of ${task.text} under ${parent.runId}`;
      if (finish === "complete") world.books.propose(runId, input, plan, key);
      return { id, name: plan.tool, arguments: JSON.stringify(input) };
    });
    const text = isReview
      ? JSON.stringify({ passed: judge(world, parent.runId, "reviewer") === true })
      : "All done.";
    const usage = hidesUsage ? undefined : { input, cachedInput: 0, cacheWrite: 0, output };
    return { kind: "reply", finish, message: { role: "assistant", text, calls }, usage };
  }

  function complete(request: ModelRequest): Promise<ModelReply | ModelFault> {
    const { host } = world;
    const asSent = { ...request, messages: [...request.messages] };
    return new Promise((resolve, reject) => {
      request.signal.addEventListener("abort", () =>
        resolve({ kind: "fault", cause: "The request was aborted.", passing: true, mayBeBilled: true }),
      );
      host
        .request("model", ({ stepBeganAt, calledAt }) =>
          serve(asSent, [stepBeganAt + host.skewMs, calledAt + host.skewMs]),
        )
        .then(resolve, reject);
    });
  }

  return {
    name: "scripted",
    connect: () => ({
      complete,
      contextWindow: compacts ? SMALL_WINDOW_TOKENS : undefined,
      cost: ({ input, output }) => nanosFor(input, output) / 1e9,
    }),
  };
}

function callsFor(world: World, task: string, turn: number): (CallPlan | { role: string; task: string })[] {
  const event = eventIn(task);
  const turns = world.schedule.events[event]?.turns ?? [];
  const part = /part-(\d+)/.exec(task)?.[1];
  if (part !== undefined) return (turn === 0 && turns[Number(part)]) || [];
  if (task.includes(" note")) return [];
  if (world.schedule.shape !== "subagents") return turns[turn] ?? [];
  if (turn > 0) return [];
  return turns.map((_, index) => ({ role: "helper", task: `event-${event} part-${index}` }));
}

const bytesIn = (message: Message): number =>
  Buffer.byteLength(message.text + (message.role === "assistant" ? JSON.stringify(message.calls) : ""));
