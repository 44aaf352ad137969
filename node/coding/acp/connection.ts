import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { setImmediate } from "node:timers/promises";
import {
  type ClientContext,
  client,
  methods,
  ndJsonStream,
  type PermissionOption,
  PROTOCOL_VERSION,
  type RequestPermissionResponse,
  type StopReason,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import type { Redact } from "../../../src/util/cut.ts";
import { MINUTE, SECOND } from "../../../src/util/duration.ts";
import { describeError } from "../../../src/util/text.ts";
import { withTimeout } from "../../../src/util/time.ts";
import type { Worktree } from "../git/worktree.ts";
import type { Program } from "./acp-agent.ts";
import { isOver, type Transcript } from "./transcript.ts";

/** A request for permission that has no answer yet. */
export interface Question {
  toolCall: ToolCallUpdate;
  canAllowOnce: boolean;
  answer(kind: "allow_once" | "reject_once" | "cancelled"): void;
}

export type Result = { stopReason: StopReason } | { problem: string; exited: boolean };

export interface Connection {
  /** The oldest first. */
  questions: Question[];
  /** Whether it has been sent its task, and so may have spent money. */
  prompted: boolean;
  result?: Result;
  /** Asks it to stop, gives it a moment to report its cost, and kills what is left. */
  stop(): Promise<void>;
}

export interface Assignment {
  program: Program;
  tree: Worktree;
  prompt: string;
  transcript: Transcript;
  redact: Redact;
  /** Called when there is something to see to at once. */
  wake(): void;
}

const START_WITHIN_MS = MINUTE;
const GRACE_MS = SECOND;
const STDERR_CHARS = { held: 40_000, shown: 1500 };

/** Starts the agent's process, and gives it its task. */
export function connect(assignment: Assignment): Connection {
  const { program, tree, prompt, transcript, redact, wake } = assignment;
  const child = tree.spawn([program.command, ...program.args], program.env);
  const exited = once(child, "exit");
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS.held);
  });

  const acp = client({ name: "belay" })
    .onNotification(methods.client.session.update, ({ params: { update } }) => {
      transcript.add(update);
      if (
        ("status" in update && isOver(update.status)) ||
        (update.sessionUpdate === "usage_update" && update.cost)
      )
        wake();
    })
    .onRequest(methods.client.session.requestPermission, ({ params, signal }) =>
      ask(transcript.requested(params.toolCall), params.options, signal),
    )
    .connect(
      ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>),
    );

  function ask(
    toolCall: ToolCallUpdate,
    options: PermissionOption[],
    signal: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    const { promise, resolve } = Promise.withResolvers<RequestPermissionResponse>();
    const question: Question = {
      toolCall,
      canAllowOnce: options.some(({ kind }) => kind === "allow_once"),
      answer(kind) {
        connection.questions = connection.questions.filter((each) => each !== question);
        const optionId = options.find((option) => option.kind === kind)?.optionId;
        resolve({
          outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId },
        });
      },
    };
    connection.questions.push(question);
    signal.addEventListener("abort", () => question.answer("cancelled"));
    if (stopping) question.answer("cancelled");
    wake();
    return promise;
  }

  let sessionId: string | undefined;
  let stopping = false;
  async function converse(): Promise<Result> {
    sessionId = await withTimeout(START_WITHIN_MS, () => openSession(acp.agent, program, tree.path));
    if (stopping) return { stopReason: "cancelled" };
    connection.prompted = true;
    return acp.agent.request(methods.agent.session.prompt, {
      sessionId,
      prompt: [{ type: "text", text: prompt }],
    });
  }

  async function explain(error: unknown): Promise<Result> {
    const isGone = acp.signal.aborted;
    // Its output ends just before its exit is known.
    if (isGone) await withTimeout(GRACE_MS, () => exited).catch(ignore);
    const { exitCode, signalCode, pid } = child;
    const { message, data } = Object(error) as { message?: string; data?: unknown };
    const said = describeError(redact(`${message}${data ? ` ${JSON.stringify(data)}` : ""}`));
    if (pid === undefined) {
      return {
        problem: `"${program.command}" could not be started: ${await exited.catch(describeError)}`,
        exited: false,
      };
    }
    const what =
      exitCode === null && !signalCode ? `failed: ${said}` : `exited with ${signalCode ?? exitCode}.`;
    const printed = redact(stderr).trim().slice(-STDERR_CHARS.shown).toWellFormed();
    return {
      problem: `"${program.command}" ${what}${printed && `\nIt printed: ${printed}`}`,
      exited: isGone,
    };
  }

  // A process that it started can hold its output open after it has gone.
  const close = (): void => acp.close();
  exited.then(() => setTimeout(close, GRACE_MS).unref(), close);
  const finished = converse()
    .catch(explain)
    .then(async (result) => {
      // The SDK can hand over a reply before the updates that came just ahead of it.
      await setImmediate();
      connection.result = result;
      wake();
    });

  const connection: Connection = {
    questions: [],
    prompted: false,
    async stop() {
      stopping = true;
      if (connection.prompted && sessionId && !connection.result) {
        acp.agent.notify(methods.agent.session.cancel, { sessionId }).catch(ignore);
        await setImmediate();
        for (const question of connection.questions) question.answer("cancelled");
        await withTimeout(GRACE_MS, () => finished).catch(ignore);
      }
      await tree.endProcesses();
      close();
      child.stderr.destroy();
      transcript.endText();
    },
  };
  return connection;
}

/** Offers neither files nor a terminal: the agent has the worktree, and uses its own tools there. */
async function openSession(
  agent: ClientContext,
  { authMethod, sessionMode }: Program,
  cwd: string,
): Promise<string> {
  const { protocolVersion } = await agent.request(methods.agent.initialize, {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: {},
  });
  if (protocolVersion !== PROTOCOL_VERSION)
    throw new Error(`it speaks version ${protocolVersion} of ACP, and Belay speaks ${PROTOCOL_VERSION}.`);
  if (authMethod) await agent.request(methods.agent.authenticate, { methodId: authMethod });
  const { sessionId } = await agent.request(methods.agent.session.new, { cwd, mcpServers: [] });
  if (sessionMode) await agent.request(methods.agent.session.setMode, { sessionId, modeId: sessionMode });
  return sessionId;
}

const ignore = (): void => {};
