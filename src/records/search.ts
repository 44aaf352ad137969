import { z } from "zod";
import { isRunId, runIdAt } from "../run/ids.ts";
import type { Runtime } from "../runtime.ts";
import { keys } from "../storage/keys.ts";
import { Refusal } from "../util/refusal.ts";
import { listPages, type Page, readPage } from "./archive.ts";
import { acceptanceStatus } from "./report-schema.ts";
import type { RunRow } from "./row.ts";
import { runStatus } from "./view.ts";

const time = z.union(
  [z.iso.date(), z.iso.datetime({ offset: true })],
  "give a day, or a time with its zone.",
);

export const runFilter = z
  .object({
    agent: z.string(),
    status: runStatus,
    acceptance: acceptanceStatus,
    attention: z
      .union([z.literal(true), z.literal("true").transform(() => true as const)])
      .describe("Only those in the inbox."),
    q: z
      .string()
      .max(200)
      .describe("Words that must all be in its id, trigger, or the start of its input, context or result."),
    since: time.describe("Created then or later."),
    until: time.describe("Created before then."),
  })
  .partial();

type Query = z.infer<typeof runFilter> & { thread?: string; limit: number; cursor?: string };

/** The rows that a query asks for are among those with ids from `from`, and below `before`. */
interface Search {
  from: string;
  before?: string;
  wanted: number;
  /** Text that a matching row's JSON must have. Most pages and rows are passed over on these alone. */
  needles: RegExp[];
  matches(row: RunRow): boolean;
}

const STORE_PAGE = 1000;
const PAGES_AT_ONCE = 5;

/** Runs by their rows, newest first. Those in the store are read first, since a row moves from there to a page. */
export async function findRuns(
  rt: Runtime,
  query: Query,
): Promise<{ items: RunRow[]; cursor: string | null }> {
  const search = searchFor(query);
  const found = new Map(
    (await searchStore(rt, query.attention ? keys.attention : keys.runs, search)).map((row) => [row.id, row]),
  );
  while (!(await searchArchive(rt, search, found, query.attention)));
  const rows = newestOf(found, search.wanted);
  return {
    items: rows.slice(0, query.limit),
    cursor: rows.length > query.limit ? (rows[query.limit - 1]?.id ?? null) : null,
  };
}

const newestOf = (found: Map<string, RunRow>, count: number): RunRow[] =>
  [...found.values()].sort((a, b) => (a.id < b.id ? 1 : -1)).slice(0, count);

const literal = (text: string): RegExp => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");

function searchFor({ limit, cursor, since, until, q = "", attention, ...fields }: Query): Search {
  if (cursor !== undefined && !isRunId(cursor))
    throw new Refusal("invalid_request", "cursor: pass the one from the last page.");
  const exact = Object.entries(fields).filter(([, value]) => value !== undefined);
  const words = q.split(/\s+/).filter(Boolean);
  const patterns = words.map(literal);
  const texts = [
    ...words.map((word) => JSON.stringify(word).slice(1, -1)),
    ...exact.map(([key, value]) => `"${key}":${JSON.stringify(value)}`),
    ...(attention ? ['"attention":'] : []),
  ];
  return {
    from: since ? runIdAt(Date.parse(since)) : "",
    before: [cursor, until && runIdAt(Date.parse(until))].filter(Boolean).sort()[0],
    wanted: limit + 1,
    needles: texts.map(literal),
    matches(row) {
      const text = [row.id, row.agent, row.trigger, row.input, row.context, row.result].join("\n");
      return (
        exact.every(([key, value]) => row[key as keyof RunRow] === value) &&
        patterns.every((pattern) => pattern.test(text)) &&
        (!attention || row.attention !== undefined)
      );
    },
  };
}

function matching(
  lines: Iterable<string | null>,
  { from, before, wanted, needles, matches }: Search,
): RunRow[] {
  const rows: RunRow[] = [];
  for (const line of lines) {
    if (!line || !needles.every((needle) => needle.test(line))) continue;
    const row = JSON.parse(line) as RunRow;
    if (row.id >= from && (!before || row.id < before) && matches(row)) rows.push(row);
    if (rows.length === wanted) break;
  }
  return rows;
}

async function searchStore({ store }: Runtime, set: string, search: Search): Promise<RunRow[]> {
  const rows: RunRow[] = [];
  let limit = search.needles.length > 0 ? STORE_PAGE : search.wanted;
  for (let { before } = search; rows.length < search.wanted; limit = STORE_PAGE) {
    const ids = await store.members(set, { before, limit });
    rows.push(...matching((await store.read({ values: ids.map(keys.row) })).values, search));
    before = ids.at(-1);
    if (ids.length < limit || (before ?? "") < search.from) break;
  }
  return rows;
}

/** Adds to `found`. Resolves to false if a page was replaced meanwhile. */
async function searchArchive(
  rt: Runtime,
  search: Search,
  found: Map<string, RunRow>,
  attention = false,
): Promise<boolean> {
  const isEnough = ({ newest }: Page): boolean =>
    newest < search.from ||
    (found.size >= search.wanted && newest < (newestOf(found, search.wanted).at(-1)?.id ?? ""));
  async function scan(page: Page): Promise<boolean> {
    const text = await readPage(rt, page);
    // A page that is listed and yet missing was deleted by hand.
    if (!text) return Boolean((await rt.store.read({ values: [keys.page(page.name)] })).values[0]);
    if (!search.needles.every((needle) => needle.test(text))) return true;
    for (const row of matching(text.split("\n"), search)) if (!found.has(row.id)) found.set(row.id, row);
    return true;
  }

  let batch: Page[] = [];
  for await (const page of listPages(rt)) {
    if (isEnough(page)) break;
    if ((search.before && page.oldest >= search.before) || (attention && !page.hasAttention)) continue;
    batch.push(page);
    if (batch.length < (search.needles.length > 0 ? PAGES_AT_ONCE : 1)) continue;
    if ((await Promise.all(batch.map(scan))).includes(false)) return false;
    batch = [];
  }
  return !(await Promise.all(batch.map(scan))).includes(false);
}
