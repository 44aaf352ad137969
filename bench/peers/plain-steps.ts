import { INSTRUCTIONS, MODEL, read, TOOL } from "../job.ts";
import { contestOnInngest } from "./on-inngest.ts";

interface Reply {
  content: string | null;
  tool_calls?: { id: string; function: { arguments: string } }[];
}

const tools = [
  {
    type: "function",
    function: { ...TOOL, parameters: { type: "object", properties: { id: { type: "string" } } } },
  },
];

async function ask(messages: object[]): Promise<Reply> {
  const body = JSON.stringify({ model: MODEL, messages, tools });
  const response = await fetch(`${process.env.MODEL_URL}/chat/completions`, { method: "POST", body });
  return (await response.json()).choices[0].message;
}

// The loop that one would write by hand: a step for each call, and a turn's tools side by side.
await contestOnInngest(async (input, step) => {
  const messages: object[] = [
    { role: "system", content: INSTRUCTIONS },
    { role: "user", content: input },
  ];
  for (let turn = 1; ; turn++) {
    const reply = await step.run(`model-${turn}`, () => ask(messages));
    if (!reply.tool_calls) return reply.content;
    const results = reply.tool_calls.map(async (call) => ({
      role: "tool",
      tool_call_id: call.id,
      content: await step.run(call.id, () => read(JSON.parse(call.function.arguments))),
    }));
    messages.push(reply, ...(await Promise.all(results)));
  }
});
