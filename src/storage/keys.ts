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
  /** Value: that the run has ended, or is sealed. It expires soon after that, when the journal is gone too. */
  closed: (runId: string) => `run:${runId}:closed`,
  /** Value that expires: a worker is writing the run's trace to the blob store. */
  sealing: (runId: string) => `run:${runId}:sealing`,
  /** Value that expires: the run was erased. Timetable: when each such run's blobs are deleted once more. */
  erased: (runId: string) => `run:${runId}:erased`,
  erasedRuns: "erased",
  /** Timetable: the blobs that were stored ahead of a commit that has not come. */
  strays: "strays",
  /** Value: the run in brief, until that moves to a page. */
  row: (runId: string) => `run:${runId}:row`,
  /** Value that expires: how often the sweep has woken the run since its journal last grew. */
  rewakes: (runId: string) => `run:${runId}:rewakes`,
  /** Value: a thread's open run, or what its runs have done. */
  thread: (digest: string) => `thread:${digest}`,
  /** Value that expires: the run that has a workflow's item. */
  item: (digest: string) => `item:${digest}`,
  /** Values that expire: the steps that wait for an event or the events that came early, and one such event. */
  mailbox: (digest: string) => `mailbox:${digest}`,
  letter: (id: string) => `letter:${id}`,
  /** Set of the runs that have a row in the store, and a timetable of when those of them ended that have. */
  runs: "runs",
  finished: "finished",
  /** Set of those whose row says that they need a person. */
  attention: "attention",
  /** Set of the pages of rows, a timetable of the earliest end in each, and a value for as long as one is current. */
  pages: "pages",
  pageAges: "pages:ages",
  page: (name: string) => `page:${name}`,
  /** Timetable of the pages to delete from the blob store. */
  litter: "pages:litter",
  /** Timetable of the runs whose row in a page, if they have one, is to be dropped. */
  staleRows: "pages:stale",
  /** Counter: one of an agent's figures for a UTC day. */
  figure: (agent: string, day: string, name: string) => `figure:${agent}:${day}:${name}`,
  /** Value: who paused the agent. Timetable: its runs that wait for it to be resumed. */
  paused: (agent: string) => `paused:${agent}`,
  held: (agent: string) => `held:${agent}`,
  /** Set of what people did. */
  audit: "audit",
  /** Value that expires: the digest of the token that a browser signed in with. */
  session: (id: string) => `session:${shortDigest(id)}`,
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
  /** Value: a lesson. Set: the ids of the lessons with one status, or of all. Value: a scope's active ones. */
  lesson: (id: string) => `lesson:${id}`,
  lessons: (status: string) => `lessons:${status}`,
  activeLessons: (scope: readonly string[]) => `taught:${shortDigest(scope)}`,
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
  run: (runId: string) => `runs/${runId}`,
  summary: (runId: string) => `runs/${runId}/summary.json`,
  redacted: (runId: string) => `runs/${runId}/redacted.json`,
  page: (name: string) => `index/${name}.jsonl.gz`,
  trace: (runId: string, part: number) => `runs/${runId}/trace-${part + 1}.jsonl`,
  files: (runId: string) => `runs/${runId}/files`,
  storedTexts: (runId: string) => `runs/${runId}/stored`,
  file: (runId: string, sha256: string) => `runs/${runId}/files/${sha256}`,
  stored: (runId: string, id: string) => `runs/${runId}/stored/${id}`,
} as const;

/** For a key in a run's folder. */
export const runOfBlob = (key: string): string => key.split("/")[1] ?? "";
