import { shortDigest } from "../util/hash.ts";

/** Every key in the store. Text from outside is hashed, so it can't pass for another key. */
export const keys = {
  /** List: a run's entries, until its trace is sealed. */
  journal: (runId: string) => `run:${runId}:journal`,
  /** Value: the start of the journal, without what compaction has dropped. */
  snapshot: (runId: string) => `run:${runId}:snapshot`,
  /** The start of every key that an agent's tools and capabilities keep. */
  agentData: (agent: string) => `data:${agent}:`,
  /** Value: the token of the last worker to take the run. It outlives the lease if that worker dies. */
  holder: (runId: string) => `run:${runId}:holder`,
  /** Value that expires unless the holder renews it. */
  lease: (runId: string) => `run:${runId}:lease`,
  /** Value: a finished run's view. It exists exactly when the run has ended. */
  summary: (runId: string) => `run:${runId}:summary`,
  /** Value that expires: how often the sweep has woken the run since its journal last grew. */
  rewakes: (runId: string) => `run:${runId}:rewakes`,
  /** Value: a thread's open run, or what its runs have done. */
  thread: (digest: string) => `thread:${digest}`,
  /** Value that expires: the run that has a workflow's item. */
  item: (digest: string) => `item:${digest}`,
  /** Values that expire: the steps that wait for an event or the events that came early, and one such event. */
  mailbox: (digest: string) => `mailbox:${digest}`,
  letter: (id: string) => `letter:${id}`,
  /** Set of all run ids. */
  runs: "runs",
  /** Set of the ids of runs that may have an open approval. */
  asking: "asking",
  /** Set of the runs that wait for code that fits them. */
  outgrown: "outgrown",
  /** Timetable: when each unsealed run next needs a look. */
  dueRuns: "due:runs",
  /** Timetable: when each unsent notice is next tried. */
  dueNotices: "due:notices",
  /** Value: how far each schedule has got. */
  schedules: "schedules",
  /** List of what became of one trigger's deliveries, and the counter that bounds it. */
  deliveries: (parts: readonly string[]) => `deliveries:${shortDigest(parts)}`,
  deliveryCount: (list: string) => `${list}:count`,
  notice: (id: string) => `notice:${id}`,
  noticeClaim: (id: string) => `notice:${id}:claim`,
  /** Value that expires: how many spans an export has sent. */
  spansSent: (id: string) => `notice:${id}:sent`,
  /** Values that expire: where an approval's Slack cards are, and how much of a long report has been posted. */
  slackCards: (approvalId: string) => `slack:cards:${approvalId}`,
  slackParts: (noticeId: string) => `slack:parts:${noticeId}`,
  /** Value that expires: a mailed code, signed. Counters: the tries at it, and the codes mailed for a link. */
  code: (ticket: string) => `code:${shortDigest(ticket)}`,
  codeTries: (ticket: string) => `code:${shortDigest(ticket)}:tries`,
  codesMailed: (parts: readonly unknown[]) => `codes:${shortDigest(parts)}`,
  /** Value that expires: marks a delivery, an idempotency key or an alert as seen. */
  once: (parts: readonly string[]) => `once:${shortDigest(parts)}`,
  /** Counters: what is reserved or spent of a shared budget, and the part of it that is spent. */
  purseHeld: (id: string) => `purse:${id}:held`,
  purseSpent: (id: string) => `purse:${id}:spent`,
  /** Counter: a tool's calls in the window that ends with this slice of time. */
  rate: (scope: string, slice: number) => `rate:${scope}:${slice}`,
} as const;

/** Every key in the blob store. */
export const blobKeys = {
  trace: (runId: string, part: number) => `runs/${runId}/trace-${part + 1}.jsonl`,
  file: (runId: string, sha256: string) => `runs/${runId}/files/${sha256}`,
  stored: (runId: string, id: string) => `runs/${runId}/stored/${id}`,
} as const;
