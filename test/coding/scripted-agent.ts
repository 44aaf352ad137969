// An ACP agent with no model: it plays the script in the folder that it is given, and logs what it is sent.
// It is strict with its client, and exits with 70 if that breaks the protocol.
import { execSync, spawn } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { agent, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const folder = process.argv[2];
const logFile = join(folder, "log.jsonl");
const log = (kind, value) => appendFileSync(logFile, `${JSON.stringify({ kind, value })}\n`);
const { default: script, data } = await import(join(folder, "script.mjs"));
const sessionId = crypto.randomUUID();
const cancelled = Promise.withResolvers();
const OPTIONS = ["allow_always", "allow_once", "reject_always", "reject_once"];
let initialized = false;

function demand(condition, what) {
  if (condition) return;
  console.error(`The client broke the protocol: ${what}`);
  process.exit(70);
}

function actions(client, prompt) {
  const update = (update) => client.notify(methods.client.session.update, { sessionId, update });
  const chunks = async (sessionUpdate, texts) => {
    for (const text of texts) await update({ sessionUpdate, content: { type: "text", text } });
  };
  async function announce(call) {
    const { toolCallId = crypto.randomUUID() } = call;
    await update({ sessionUpdate: "tool_call", toolCallId, status: "pending", ...call });
    return toolCallId;
  }
  async function finish(toolCallId, status, text) {
    const content = [{ type: "content", content: { type: "text", text } }];
    await update({ sessionUpdate: "tool_call_update", toolCallId, status, content });
  }
  const shell = (command) => execSync(command, { encoding: "utf8" });
  const running = (command) => ({ kind: "execute", title: command, rawInput: { command } });
  return {
    prompt,
    data,
    log,
    update,
    shell,
    sleep,
    session: readFileSync(logFile, "utf8").match(/"kind":"prompt"/g).length,
    cancelled: cancelled.promise,
    say: (...texts) => chunks("agent_message_chunk", texts),
    think: (...texts) => chunks("agent_thought_chunk", texts),
    cost: (amount, currency = "USD") =>
      update({ sessionUpdate: "usage_update", used: 100, size: 1000, cost: { amount, currency } }),
    hang: () => new Promise(() => setInterval(() => {}, 1000)),
    /** Waits for the test to call `release`. */
    async released() {
      while (!existsSync(join(folder, "release"))) await sleep(10);
    },
    /** Leaves a process behind, in a process group of its own. */
    daemon: () => log("pid", spawn("sleep", ["300"], { detached: true, stdio: "ignore" }).pid),
    async write(path, text) {
      const id = await announce({ kind: "edit", title: `Write ${path}` });
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
      await finish(id, "completed", "Written.");
    },
    run: async (command) => finish(await announce(running(command)), "completed", shell(command)),
    /** The request names only the call's id, as the protocol allows. */
    async ask(command, { kinds = OPTIONS, call = {}, meanwhile = () => {} } = {}) {
      const toolCallId = await announce({ ...running(command), ...call });
      const options = kinds.map((kind) => ({ optionId: `id-${kind}`, name: kind, kind }));
      const { outcome } = await client.request(methods.client.session.requestPermission, {
        sessionId,
        toolCall: { toolCallId },
        options,
      });
      const answer = options.find(({ optionId }) => optionId === outcome.optionId)?.kind ?? outcome.outcome;
      demand(answer !== "selected", "it chose an option that was not offered.");
      log("answer", answer);
      if (answer === "cancelled") throw cancelled;
      if (answer !== "allow_once") return finish(toolCallId, "failed", "Rejected.");
      const output = shell(command);
      if ((await meanwhile()) === "say nothing") return;
      await finish(toolCallId, "completed", output);
    },
  };
}

log("pid", process.pid);
agent({ name: "scripted" })
  .onRequest(methods.agent.initialize, ({ params }) => {
    demand(params.protocolVersion === PROTOCOL_VERSION, "it asked for another version.");
    initialized = true;
    return { protocolVersion: data?.version ?? PROTOCOL_VERSION };
  })
  .onRequest(methods.agent.authenticate, ({ params }) => log("auth", params.methodId) ?? {})
  .onRequest(methods.agent.session.new, ({ params: { cwd } }) => {
    demand(initialized && isAbsolute(cwd) && cwd === process.cwd(), "the session is not set up in order.");
    log("cwd", cwd);
    return { sessionId };
  })
  .onRequest(methods.agent.session.setMode, ({ params }) => log("mode", params.modeId) ?? {})
  .onNotification(methods.agent.session.cancel, () => {
    log("cancel", true);
    cancelled.resolve();
  })
  .onRequest(methods.agent.session.prompt, async ({ params, client }) => {
    demand(params.sessionId === sessionId, "it named another session.");
    const prompt = params.prompt.map(({ text }) => text).join("");
    log("prompt", prompt);
    try {
      return { stopReason: (await script(actions(client, prompt))) ?? "end_turn" };
    } catch (error) {
      if (error === cancelled) return { stopReason: "cancelled" };
      throw error;
    }
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
