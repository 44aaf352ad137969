import { deflateSync } from "node:zlib";
import { openai } from "belay-agents";
import { scriptedModel } from "belay-agents/testing";
import { onTestFinished } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";
import { startModelServer } from "../support/model-server.ts";

export const ROOMY = { turns: 1000, toolCalls: 5000, usd: 1000 };

/** A read whose result has `bytes` characters, and starts with its number. */
export const page = (options = {}) =>
  spyTool("page", { effect: "read", run: ({ n, bytes }) => `page ${n} `.padEnd(bytes, "."), ...options });

/** A script that reads a page in each of `turns` turns. */
export const reading =
  (turns, bytes) =>
  ({ turn }) =>
    turn > turns ? "Done." : calls(["page", { n: turn, bytes }]);

/** An app on a scripted model with a window. `seen` and `summarised` hold what the model was sent. */
export async function windowed(contextWindow, script, { summary = "The gist.", price, ...options } = {}) {
  const [seen, summarised] = [[], []];
  const model = scriptedModel(
    (turn) => {
      seen.push(turn);
      return script(turn);
    },
    {
      contextWindow,
      price,
      summary(text) {
        summarised.push(text);
        return typeof summary === "function" ? summary(text) : summary;
      },
    },
  );
  return { ...(await clerk({ model, tools: [page()], budget: ROOMY, ...options })), seen, summarised };
}

export const isSummary = ({ instructions }) =>
  instructions.startsWith("You are given part of the transcript");

/** A model on a stand-in server with scripted replies. */
export async function served(script, { name = "gpt-5.5", ...options } = {}) {
  const server = await startModelServer(script);
  onTestFinished(server.stop);
  return {
    requests: server.requests,
    model: openai(name, { baseURL: server.url, apiKey: server.apiKey, ...options }),
  };
}

/** For a stand-in, whose turn count a compaction upsets: the number of the last page that was read. */
export const lastPage = ({ results }) => Number(/^page (\d+)/.exec(results.at(-1) ?? "")?.[1] ?? 0);

export const ofType = (trace, type) => trace.filter((entry) => entry.type === type);

export const png = (bytes = 64) =>
  Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    Buffer.alloc(bytes - 8, "\x00\x80\xff\x10\x41", "latin1"),
  ]);

/** Enough of a PDF to be typed and counted. `packed` puts its pages in a compressed object stream. */
export function pdf(pages, packed = false) {
  const objects = Buffer.from(`<</Type /Pages /Count ${pages}>> ${"<</Type/Page>> ".repeat(pages)}`);
  const body = packed
    ? ["1 0 obj <</Type /ObjStm /Filter /FlateDecode>>\nstream\n", deflateSync(objects), "\nendstream"]
    : [objects];
  return Buffer.concat(["%PDF-1.7\n", ...body, "\n%%EOF"].map((part) => Buffer.from(part)));
}
