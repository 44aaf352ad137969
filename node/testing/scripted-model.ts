import type { App } from "../../src/definitions/app.ts";
import { overflowFault } from "../../src/model/faults.ts";
import type {
  Message,
  Model,
  ModelClient,
  ModelReply,
  ModelRequest,
  ToolSpec,
} from "../../src/model/model.ts";
import { byteLength } from "../../src/util/text.ts";

/** An answer, or calls to make. `arguments` sends text as it is, for trying out broken JSON. */
export type ScriptedReply =
  | string
  | {
      text?: string;
      /** What a provider would show of the model's thinking. */
      reasoning?: string;
      calls?: ({ name: string; input?: unknown } | { name: string; arguments: string })[];
      /** By default, a token for every four bytes. */
      usage?: { input: number; output: number };
    };

export interface ScriptedTurn {
  /** Counts from 1, also across compactions. */
  turn: number;
  /** The run's input, as the model is told it. */
  input: string;
  /** Every tool result that is still in the transcript. */
  results: string[];
  messages: readonly Message[];
  instructions: string;
  tools: readonly ToolSpec[];
}

/** One reply a turn, or a function that picks it. Either way it keeps no state, and so survives a restart. */
export type Script =
  readonly ScriptedReply[] | ((turn: ScriptedTurn) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedOptions {
  /** In USD a million tokens. Free by default. */
  price?: { input: number; output: number };
  /** In tokens of four characters. A longer request is refused, as a provider would. */
  contextWindow?: number;
  /** The reply when a compaction asks for a summary. Such a request never reaches the script. */
  summary?: ScriptedReply | ((transcript: string) => ScriptedReply | Promise<ScriptedReply>);
}

const BYTES_A_TOKEN = 4;

/** A model that follows a script, for tests and demos. Its name in traces is "scripted". */
export function scriptedModel(
  script: Script,
  { price = { input: 0, output: 0 }, contextWindow, summary = "A scripted summary." }: ScriptedOptions = {},
): Model {
  const client: ModelClient = {
    contextWindow,
    cost: ({ input, output }) => (input * price.input + output * price.output) / 1e6,
    async complete(request) {
      const tokens = inputTokensOf(request);
      if (contextWindow && tokens > contextWindow) return overflowFault(tokens, contextWindow);
      try {
        if (!request.purpose) return toReply(await pick(script, request), request);
        const transcript = request.messages[0]?.text ?? "";
        return toReply(typeof summary === "function" ? await summary(transcript) : summary, request);
      } catch (error) {
        return {
          kind: "fault",
          cause: `The scripted model failed: ${String(error)}`,
          passing: false,
          mayBeBilled: false,
        };
      }
    },
  };
  return { name: "scripted", connect: () => client };
}

/** The same app, with every agent on another model. */
export function withModel(app: App, model: Model): App {
  return {
    ...app,
    agents: app.agents.map((agent) => ({
      ...agent,
      model: agent.model && model,
      fallbackModel: undefined,
      summaryModel: undefined,
      roles: agent.roles.map((role) => ({ ...role, model: undefined })),
    })),
  };
}

const turnOf = ({ turn, messages }: ModelRequest): number =>
  turn ?? messages.filter(({ role }) => role === "assistant").length + 1;

const inputTokensOf = ({ messages, instructions }: ModelRequest): number =>
  Math.ceil(messages.reduce((sum, each) => sum + each.text.length, instructions.length) / BYTES_A_TOKEN);

function pick(script: Script, request: ModelRequest): ScriptedReply | Promise<ScriptedReply> {
  const { messages, instructions, tools } = request;
  const turn = turnOf(request);
  if (typeof script === "function") {
    const results = messages.filter(({ role }) => role === "tool").map(({ text }) => text);
    return script({
      turn,
      input: messages[0]?.text ?? "",
      results,
      messages: [...messages],
      instructions,
      tools,
    });
  }
  const reply = script[turn - 1];
  if (reply === undefined) throw new Error(`the script has no reply for turn ${turn}.`);
  return reply;
}

function toReply(scripted: ScriptedReply, request: ModelRequest): ModelReply {
  const { maxOutputTokens } = request;
  const {
    text = "",
    reasoning,
    calls = [],
    usage,
  } = typeof scripted === "string" ? { text: scripted } : scripted;
  const written = calls.map((call, index) => ({
    id: `call_${turnOf(request)}_${index}`,
    name: call.name,
    arguments: "arguments" in call ? call.arguments : JSON.stringify(call.input ?? {}),
  }));
  const { input, output } = usage ?? {
    input: inputTokensOf(request),
    output: Math.ceil(
      byteLength(text + written.map((call) => call.name + call.arguments).join("")) / BYTES_A_TOKEN,
    ),
  };
  return {
    kind: "reply",
    finish: output > maxOutputTokens ? "cut_off" : "complete",
    message: { role: "assistant", text, calls: written, ...(reasoning && { reasoning }) },
    usage: { input, cachedInput: 0, cacheWrite: 0, output: Math.min(output, maxOutputTokens) },
  };
}
