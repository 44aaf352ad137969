import { appAt, hint, type RemoteOptions } from "./connect.ts";
import { Failure } from "./exit.ts";
import { followToExit } from "./follow.ts";
import { confirm, isInteractive } from "./offer.ts";
import { show } from "./output.ts";
import type { WatchOptions } from "./watch.ts";

export async function cancel(id: string, options: RemoteOptions): Promise<void> {
  const run = await appAt(options.url)("POST /runs/:id/cancel", { id });
  const asked = `The run is being cancelled. See it end: ${hint(options, `runs follow ${id}`)}`;
  show(options, run, [run.endedAt ? `The run has ended: ${run.status}.` : asked]);
}

export async function message(id: string, text: string, options: RemoteOptions): Promise<void> {
  show(options, await appAt(options.url)("POST /runs/:id/messages", { id, body: { text } }), [
    "The run has the message.",
  ]);
}

export interface ContinueOptions extends WatchOptions {
  note?: string;
  usd?: number;
  turns?: number;
  toolCalls?: number;
  time?: string;
  happened?: string[];
  notHappened?: string[];
}

export async function continueRun(id: string, options: ContinueOptions): Promise<void> {
  const { note, usd, turns, toolCalls, time, happened = [], notHappened = [] } = options;
  const both = happened.find((each) => notHappened.includes(each));
  if (both) throw new Failure("usage", `Say of ${both} that it happened, or that it did not.`);
  const app = appAt(options.url);
  const { endedAt } = await app("GET /runs/:id", { id });
  const more =
    (usd ?? turns ?? toolCalls ?? time) === undefined ? undefined : { usd, turns, toolCalls, time };
  const outcomes = Object.fromEntries([
    ...happened.map((operation) => [operation, "happened"] as const),
    ...notHappened.map((operation) => [operation, "not_happened"] as const),
  ]);
  const run = await app("POST /runs/:id/continue", { id, body: { note, more, outcomes } });
  if (options.wait === false)
    return show(options, run, [`The run goes on. Follow it: ${hint(options, `runs follow ${id}`)}`]);
  await followToExit(app, id, { ...options, shownUntil: endedAt ? Date.parse(endedAt) : 0 });
}

export async function mark(
  id: string,
  accepted: boolean,
  options: RemoteOptions & { note?: string },
): Promise<void> {
  const run = await appAt(options.url)("POST /runs/:id/acceptance", {
    id,
    body: { accepted, note: options.note },
  });
  show(options, run, [`The job is ${accepted ? "accepted" : "rejected"}.`]);
}

export async function erase(id: string, options: RemoteOptions & { yes?: boolean }): Promise<void> {
  const app = appAt(options.url);
  const isSure =
    options.yes ||
    (isInteractive(options) && (await confirm(`Erase ${id} for good, with its trace and artifacts?`)));
  if (!isSure)
    throw new Failure("usage", "Nothing was erased. It can't be undone, so confirm it, or add --yes.");
  show(options, await app("DELETE /runs/:id", { id }), [`Erased ${id}.`]);
}
