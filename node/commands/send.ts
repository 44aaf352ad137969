import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { type Filter, isProblem, type Outcome } from "../../src/triggers/outcome.ts";
import { OUTCOMES_HEADER } from "../../src/triggers/routes.ts";
import { SECOND } from "../../src/util/duration.ts";
import { describeError, shorten, visible } from "../../src/util/text.ts";
import { loadApp } from "../config.ts";
import { decode, parseExactly } from "../saved-text.ts";
import { findWebhook, signWebhook } from "../testing/sign-webhook.ts";
import { addressOf } from "./remote/connect.ts";

export interface SendOptions {
  config: string;
  url?: string;
  topic?: string;
  id?: string;
}

const TIMEOUT_MS = 30 * SECOND;
const MAX_REPLY_CHARS = 2000;

const FILTERS: Record<Filter, string> = {
  sender: "as something that never starts a run, such as a ping",
  topics: "by `topics`. Name its topic with --topic",
  self: "as the agent's own",
  bots: "as a bot's",
  when: "by `when`",
  loop: "as a loop",
};

/** Signs a payload with the secret in the app's config, as the webhook's sender would, and sends it. */
export async function send(name: string, source: string | undefined, options: SendOptions): Promise<void> {
  const { config, topic, id } = options;
  const url = addressOf(options.url);
  const app = await loadApp(config);
  const { sender } = findWebhook(app, name);
  const text = await readPayload(source);
  const request = await signWebhook(app, name, (sender.compose && objectIn(text)) ?? text, { id, topic });

  const address = `${url}/hooks/${name}`;
  // A redirect would take a token to another host.
  const response = await fetch(address, {
    ...request,
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: unknown) => {
    throw new SetupError(`Can't send to ${address}: ${describeError(error)}. Start the app, or give --url.`);
  });
  console.log(visible(`${response.status} ${shorten(await response.text(), MAX_REPLY_CHARS)}`));
  const outcomes: Outcome[] = JSON.parse(response.headers.get(OUTCOMES_HEADER) ?? "[]");
  for (const each of outcomes) console.log(visible(`${each.agent}: ${inWords(each)}.`));
  process.exitCode = response.ok && !outcomes.some(isProblem) ? 0 : 1;
}

function inWords({ outcome, id, by }: Outcome): string {
  if (by) return `filtered ${FILTERS[by]}`;
  if (outcome === "duplicate") return `a duplicate of the delivery for ${id}, by its id or its body`;
  if (outcome === "skipped") return "there was no open run to cancel";
  return id ? `${outcome} ${id}` : outcome;
}

async function readPayload(source: string | undefined): Promise<string> {
  const text = decode(await readBytes(source), "The payload").trim();
  if (!text) throw new SetupError(`Give a payload: belay send <webhook> '{"a": 1}', a file, or a pipe.`);
  return text;
}

async function readBytes(source: string | undefined): Promise<Buffer> {
  if (source === undefined && process.stdin.isTTY) return Buffer.alloc(0);
  if (source === undefined || source === "-") return buffer(process.stdin);
  if (/^\s*[{[]/.test(source)) return Buffer.from(source);
  return readFile(source).catch((error: unknown) => {
    throw new SetupError(`The payload is neither JSON nor a file that can be read: ${describeError(error)}`);
  });
}

/** What is not JSON, such as a form, is left to be sent as it is. */
function objectIn(text: string): object | undefined {
  try {
    return text.startsWith("{") ? (parseExactly(text) as object) : undefined;
  } catch {
    return undefined;
  }
}
