// What `npm start` runs: the returns app and its shop, one signed webhook, and each step as it happens.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { serve } from "@hono/node-server";
import type { Entry, Notice, RunView } from "belay-agents";
import { start } from "belay-agents/node";
import { scriptedModel, signWebhook, withModel } from "belay-agents/testing";
import { narrate } from "./narrate.ts";
import { returnsScript } from "./script.ts";
import { startShop } from "./shop.ts";

const { OPENAI_API_KEY, OPENAI_BASE_URL, PORT = "0" } = process.env;
const secret = (): string => randomBytes(24).toString("base64");

const shop = await startShop();
shop.labelsHang = true;
Object.assign(process.env, { SHOP_URL: shop.url, HELPDESK_SECRET: `whsec_${secret()}` });
const { default: config } = await import("./belay.config.ts");
const app = OPENAI_API_KEY ? config : withModel(config, scriptedModel(returnsScript));
console.log(
  OPENAI_API_KEY
    ? `Model: ${config.agents[0]?.model.name}, with your OPENAI_API_KEY.`
    : "Model: a scripted one, since OPENAI_API_KEY is not set.",
);

const server = serve({ fetch: (request) => belay.fetch(request), hostname: "127.0.0.1", port: Number(PORT) });
await once(server, "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

const dataDir = mkdtempSync(join(tmpdir(), "belay-demo-"));
process.on("exit", () => rmSync(dataDir, { recursive: true, force: true }));
process.on("SIGINT", () => process.exit(130));

// Only these variables: the demo must not touch a Redis or a bucket that the shell happens to name.
const env = {
  OPENAI_API_KEY,
  OPENAI_BASE_URL,
  BELAY_DATA_DIR: dataDir,
  BELAY_API_TOKEN: secret(),
  BELAY_SECRET: secret(),
};
const links = new Map<string, PromiseWithResolvers<string>>();
const linkOf = (id: string): PromiseWithResolvers<string> => {
  const link = links.get(id) ?? Promise.withResolvers();
  links.set(id, link);
  return link;
};
const notify = (notice: Notice): void => {
  if (notice.kind === "approval") linkOf(notice.approval.id).resolve(notice.link);
};
const belay = await start(app, { env, listening: url, notify });
console.log(`Belay is on ${url}. The stand-in shop's label service is set to hang after it makes a label.\n`);

const ticket = {
  order: "A-1001",
  message: "The rope is too long for my gym. It is unused. Can I send it back?",
};
const delivery = await fetch(`${url}/hooks/helpdesk`, await signWebhook(app, "helpdesk", ticket));
const { id }: { id: string } = await delivery.json();
console.log(`webhook   signed and sent: ${JSON.stringify(ticket)}`);

const api = (path: string): Promise<Response> =>
  fetch(`${url}/v1/runs/${id}${path}`, { headers: { authorization: `Bearer ${env.BELAY_API_TOKEN}` } });

for await (const line of createInterface({ input: Readable.from((await api("/events")).body ?? []) })) {
  if (!line.startsWith("data: ")) continue;
  const entry: Entry = JSON.parse(line.slice("data: ".length));
  for (const text of narrate(entry)) console.log(text);
  if (entry.type !== "approval.requested") continue;
  const link = await linkOf(entry.id).promise;
  console.log(`\n  Open this link to decide:\n  ${link}\n`);
  if (process.argv.includes("--approve")) {
    await fetch(link, {
      method: "POST",
      body: new URLSearchParams({ decision: "approve", digest: entry.digest }),
    });
  }
}

const run: RunView = await (await api("")).json();
console.log(
  `\nThe run ${run.status}: ${run.usage.turns} turns, ${run.usage.toolCalls} tool calls, $${run.usage.usd}.`,
);
for (const { tool, evidence, confirmedBy } of run.report.done)
  console.log(`  done: ${tool}, confirmed by ${confirmedBy}: ${evidence}`);
console.log(`The shop has ${shop.labels.length} label and ${shop.refunds.length} refund.`);
await belay.close();
process.exit(run.status === "succeeded" ? 0 : 1);
