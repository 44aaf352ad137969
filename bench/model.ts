// The scripted model that serves every contestant: Chat Completions, streamed or not, with no delay.
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { ANSWER, MODEL, READS_A_TURN, TOOL } from "./job.ts";
import { listen, serveRequests } from "./process.ts";

const NAME = "call_turn";

/** By the id of the last call, since parsing a long transcript would cost more than some contestants do. */
function reply(body: Buffer): { content: string | null; tool_calls?: object[] } {
  const turns = Number(
    /Take (\d+) turns/.exec(body.toString("latin1", body.indexOf("Take "), body.indexOf("Take ") + 30))?.[1],
  );
  const last = body.lastIndexOf(NAME);
  const turn =
    last < 0
      ? 1
      : Number.parseInt(body.toString("latin1", last + NAME.length, last + NAME.length + 6), 10) + 1;
  if (turn > turns) return { content: ANSWER };
  const tool_calls = Array.from({ length: READS_A_TURN }, (_, index) => ({
    index,
    id: `${NAME}${turn}_${index}`,
    type: "function",
    function: { name: TOOL.name, arguments: JSON.stringify({ id: `${turn}.${index}` }) },
  }));
  return { content: null, tool_calls };
}

const server = createServer(async (request, response) => {
  const body = await buffer(request);
  const message = { role: "assistant", ...reply(body) };
  const finish_reason = message.tool_calls ? "tool_calls" : "stop";
  const prompt_tokens = Math.ceil(body.length / 4);
  const base = {
    id: crypto.randomUUID(),
    created: 0,
    model: MODEL,
    usage: { prompt_tokens, completion_tokens: 60, total_tokens: prompt_tokens + 60 },
  };
  if (body.includes('"stream":true')) {
    const chunk = {
      ...base,
      object: "chat.completion.chunk",
      choices: [{ index: 0, delta: message, finish_reason }],
    };
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  } else {
    const whole = { ...base, object: "chat.completion", choices: [{ index: 0, message, finish_reason }] };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(whole));
  }
});
server.keepAliveTimeout = 0;
const url = await listen(server);
serveRequests({ url: async () => `${url}/v1` });
