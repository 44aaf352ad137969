import { setTimeout as sleep } from "node:timers/promises";
import type { Review } from "../../../src/approvals/view.ts";
import { ApiError, type Client, type Patience, patiently } from "../../../src/http/client.ts";
import type { RunView } from "../../../src/records/view.ts";
import { hint, type RemoteOptions } from "./connect.ts";
import { isInteractive, offer } from "./offer.ts";
import { note } from "./output.ts";
import { followFamily } from "./progress.ts";

export interface WatchOptions extends RemoteOptions {
  /** Whether to stay while a person decides elsewhere. By default, on a terminal. */
  wait?: boolean;
  /** In seconds. */
  patience: number;
  /** Entries up to this time are not shown. */
  shownUntil?: number;
}

/** A run is looked at once its stream has been silent for this long, so that a wait in its past is passed over. */
const QUIET_MS = 150;
/** A pause leaves nothing in the journal, so it is asked about after a longer silence. */
const STILL_MS = 2000;

/** Shows a run's progress and offers its approvals. Resolves once it has ended, or has to be left waiting. */
export async function watch(
  app: Client,
  id: string,
  options: WatchOptions,
  signal: AbortSignal,
): Promise<RunView> {
  const { wait = isInteractive(options), shownUntil = 0 } = options;
  const patience: Patience = { patienceMs: options.patience * 1000, signal };
  const getRun = (): Promise<RunView> => patiently(() => app("GET /runs/:id", { id, signal }), patience);
  const offered = new Set<string>();
  const seen = { lastAt: Date.now(), mayWait: false, mayBePaused: true };
  let prompt: { id: string; over: AbortController; held: string[] } | undefined;
  const tell = (line: string): unknown => (prompt ? prompt.held.push(line) : note(line));

  const over = new AbortController();
  const following = followFamily(app, id, {
    ...patience,
    onOutage: () => tell(`The app does not answer. Trying again for ${options.patience} seconds.`),
    onEntry(entry, lines) {
      seen.lastAt = Date.now();
      seen.mayBePaused = true;
      seen.mayWait ||= ["run.parked", "child.needs", "approval.decided"].includes(entry.type);
      if (entry.type === "approval.closed" && entry.id === prompt?.id) prompt.over.abort();
      if (entry.at > shownUntil) lines.forEach(tell);
    },
  });
  following.catch(() => {}).finally(() => over.abort());

  /** Resolves to whether any is left for someone else. */
  async function offerAll(approvalIds: string[]): Promise<boolean> {
    let isLeft = false;
    for (const approvalId of approvalIds) {
      if (over.signal.aborted) break;
      const review = await patiently(() => reviewOf(app, approvalId), patience);
      if (review?.closed) continue;
      if (!review || !isInteractive(options) || offered.has(approvalId)) {
        if (!isInteractive(options)) return true;
        isLeft = true;
        continue;
      }
      offered.add(approvalId);
      prompt = { id: approvalId, over: new AbortController(), held: [] };
      const isDecided = await offer(app, review, AbortSignal.any([prompt.over.signal, over.signal]));
      isLeft ||= !isDecided && !prompt.over.signal.aborted;
      for (const line of prompt.held) note(line);
      prompt = undefined;
    }
    return isLeft;
  }

  while (await sleep(QUIET_MS, true, { signal: over.signal }).catch(() => false)) {
    if (seen.mayBePaused && Date.now() - seen.lastAt > STILL_MS) {
      seen.mayBePaused = false;
      const run = await getRun();
      if (run.paused) {
        const { agent } = run.paused;
        note(`${agent} is paused. To let it go on: ${hint(options, `agents resume ${agent}`)}`);
        if (!wait) return run;
      }
    }
    if (!seen.mayWait || Date.now() - seen.lastAt < QUIET_MS) continue;
    seen.mayWait = false;
    const run = await getRun();
    if (!run.waiting) continue;
    const isLeft = await offerAll(run.report.needsYou.flatMap(({ approvalId }) => approvalId ?? []));
    const needsPerson = isLeft || run.waiting.for === "code" || run.waiting.for === "budget";
    if (needsPerson && !wait && !over.signal.aborted) return getRun();
  }
  await following;
  return getRun();
}

/** A token that may only start runs sees that there is an approval, but not the approval. */
function reviewOf(app: Client, id: string): Promise<Review | undefined> {
  return app("GET /approvals/:id", { id }).catch((error: unknown) => {
    if (error instanceof ApiError && error.code === "forbidden") return undefined;
    throw error;
  });
}
