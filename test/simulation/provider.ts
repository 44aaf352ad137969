import type { Message, Model, ModelFault, ModelReply, ModelRequest } from "../../src/model/model.ts";
import { SECOND } from "../../src/util/duration.ts";
import { checkTranscript } from "./checks/results.ts";
import { never } from "./host.ts";
import { eventIn } from "./senders.ts";
import type { World } from "./world.ts";

const NANOS_A_TOKEN = { input: 1000, output: 10_000 };
const BRIEF_TOKENS = 20;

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
  declines: { bills: "brief", finish: "refused" },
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
  let toolBytes: number | undefined;

  async function serve(request: ModelRequest, between: [number, number]): Promise<ModelReply | ModelFault> {
    const { messages, instructions, tools, maxOutputTokens, cacheKey: runId } = request;
    checkTranscript(world, runId, messages);
    const event = eventIn(messages[0]?.text ?? "");
    const number = modelRequests.get(runId) ?? 0;
    modelRequests.set(runId, number + 1);
    const name = world.schedule.events[event]?.replies[number] ?? "replies";
    const { bills, finish, fault, hidesUsage, takesMs }: Behaviour = MODEL_BEHAVIOURS[name];
    world.reach(`the model ${name}`);

    toolBytes ??= JSON.stringify(tools).length;
    const input = messages.reduce((sum, each) => sum + bytesIn(each), instructions.length + toolBytes);
    const output = bills === "cap" ? maxOutputTokens : BRIEF_TOKENS;
    if (bills !== "nothing") world.books.bills.push({ runId, nanos: nanosFor(input, output), between });
    if (takesMs) await new Promise((resolve) => world.at(world.now + takesMs, () => resolve(undefined)));
    if (fault) return { kind: "fault", cause: `The scripted model ${name}.`, ...fault };
    if (!finish) return never();

    // Even a reply that is cut off has calls, none of which may run.
    const turn = messages.filter(({ role }) => role === "assistant").length;
    const calls = (world.schedule.events[event]?.turns[turn] ?? []).map((plan, position) => {
      const input = { ref: `call-${runId.slice(-6)}-${number}-${position}`, amount: plan.amount };
      if (finish === "complete") {
        const own = {
          ...plan,
          tries: [...plan.tries],
          rechecks: [...plan.rechecks],
          answers: [...plan.answers],
        };
        world.books.calls.set(input.ref, { runId, input, plan: own, requests: [], decisions: [] });
      }
      return { id: input.ref, name: plan.tool, arguments: JSON.stringify(input) };
    });
    const usage = hidesUsage ? undefined : { input, cachedInput: 0, cacheWrite: 0, output };
    return { kind: "reply", finish, message: { role: "assistant", text: "All done.", calls }, usage };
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
    connect: () => ({ complete, cost: ({ input, output }) => nanosFor(input, output) / 1e9 }),
  };
}

const bytesIn = (message: Message): number =>
  Buffer.byteLength(message.text + (message.role === "assistant" ? JSON.stringify(message.calls) : ""));
