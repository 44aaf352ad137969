import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";
import { INSTRUCTIONS, type Job, MODEL, read, TOOL } from "../job.ts";
import { serveRequests } from "../process.ts";
import { timeJob } from "../time-job.ts";

const tools = [tool(read, { ...TOOL, schema: z.object({ id: z.string() }) })];
const model = new ChatOpenAI({
  model: MODEL,
  apiKey: "none",
  configuration: { baseURL: process.env.MODEL_URL },
}).bindTools(tools);
const checkpointer = PostgresSaver.fromConnString(process.env.POSTGRES_URL ?? "");
await checkpointer.setup();

const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", async ({ messages }) => ({
    messages: [await model.invoke([{ role: "system", content: INSTRUCTIONS }, ...messages])],
  }))
  .addNode("tools", new ToolNode(tools))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model")
  .compile({ checkpointer });

async function run(input: string): Promise<unknown> {
  const { messages } = await graph.invoke(
    { messages: [{ role: "user", content: input }] },
    { configurable: { thread_id: crypto.randomUUID() }, durability: "sync", recursionLimit: 2000 },
  );
  return messages.at(-1)?.content;
}

serveRequests({ time: (job: Job) => timeJob(job, run) });
