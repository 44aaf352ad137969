import { LRUCache } from "lru-cache";
import type { Runtime } from "../runtime.ts";
import { blobKeys, keys } from "../storage/keys.ts";
import { type Change, type Check, newCommit } from "../storage/store.ts";
import { HOUR, MINUTE } from "../util/duration.ts";
import { MB } from "../util/text.ts";
import { type RunRow, unlistRun } from "./row.ts";

// Finished runs' rows move from the store to pages in the blob store, so that the store does not grow with them.
// A page never changes: a new one takes its place.

const PAGE_ROWS = { least: 500, most: 1000 };
/** A run that has just ended is the likeliest to be marked or continued. */
const SETTLE_MS = 10 * MINUTE;
const DIRECTORY_PAGE = 500;

/** As the directory has it. `member` sorts by `newest`. */
export interface Page {
  member: string;
  newest: string;
  oldest: string;
  name: string;
  hasAttention: boolean;
}

export function parsePage(member: string): Page {
  const [newest = "", oldest = "", name = "", attention] = member.split(" ");
  return { member, newest, oldest, name, hasAttention: attention === "1" };
}

export type PageCache = LRUCache<string, string>;

export const pageCache = (inWorker = false): PageCache =>
  new LRUCache({ maxSize: (inWorker ? 8 : 96) * MB, ttl: HOUR, sizeCalculation: (text) => text.length + 1 });

/** The pages, that with the newest run first. */
export async function* listPages({ store }: Runtime): AsyncGenerator<Page> {
  for (let before: string | undefined; ; ) {
    const members = await store.members(keys.pages, { before, limit: DIRECTORY_PAGE });
    yield* members.map(parsePage);
    if (members.length < DIRECTORY_PAGE) return;
    before = members.at(-1);
  }
}

const through = (data: BlobPart, stream: GenericTransformStream): Response =>
  new Response(new Blob([data]).stream().pipeThrough(stream));

/** A row's JSON a line, newest first. Nothing, if the page has been replaced. */
export async function readPage(rt: Runtime, { name }: Page): Promise<string | undefined> {
  const known = rt.pages.get(name);
  if (known) return known;
  const bytes = await rt.blobs.get(blobKeys.page(name));
  const text = bytes
    ? await through(bytes as Uint8Array<ArrayBuffer>, new DecompressionStream("gzip")).text()
    : undefined;
  if (text) rt.pages.set(name, text);
  return text;
}

export const rowsIn = (text: string): RunRow[] => text.split("\n").map((line) => JSON.parse(line));

const litter = (name: string, at: number): Change => ({ op: "schedule", key: keys.litter, member: name, at });

/** Stores rows as a page, if `checks` hold. One that a crash leaves out of the directory is found as litter. */
async function addPage(rt: Runtime, rows: RunRow[], checks: Check[], changes: Change[]): Promise<boolean> {
  const sorted = rows.toSorted((a, b) => (a.id < b.id ? 1 : -1));
  const adding: Change[] = [];
  if (sorted.length > 0) {
    const name = crypto.randomUUID();
    const member = [
      sorted[0]?.id,
      sorted.at(-1)?.id,
      name,
      Number(rows.some(({ attention }) => attention)),
    ].join(" ");
    const text = sorted.map((row) => JSON.stringify(row)).join("\n");
    await rt.store.commit(newCommit([litter(name, rt.now() + HOUR)]));
    await rt.blobs.put(
      blobKeys.page(name),
      new Uint8Array(await through(text, new CompressionStream("gzip")).arrayBuffer()),
    );
    adding.push(
      { op: "remove", key: keys.litter, member: name },
      { op: "set", key: keys.page(name), value: "1" },
      { op: "insert", key: keys.pages, member },
      {
        op: "schedule",
        key: keys.pageAges,
        member,
        at: Math.min(...rows.map(({ endedAt = "" }) => Date.parse(endedAt))),
      },
    );
  }
  return (await rt.store.commit(newCommit([...changes, ...adding], checks))) === "applied";
}

/** Resolves to whether there were enough finished runs for a page. */
export async function archiveRows(rt: Runtime): Promise<boolean> {
  const due = await rt.store.due(keys.finished, rt.now() - SETTLE_MS, PAGE_ROWS.most);
  if (due.length < PAGE_ROWS.least) return false;
  const { values } = await rt.store.read({ values: due.map(({ member }) => keys.row(member)) });
  const found = values.flatMap((value) => (value ? [{ value, row: JSON.parse(value) as RunRow }] : []));
  const ended = found.filter(({ row }) => row.endedAt);
  if (ended.length === 0) return false;
  const checks = ended.map(({ value, row }): Check => ({ is: "equal", key: keys.row(row.id), value }));
  return addPage(
    rt,
    ended.map(({ row }) => row),
    checks,
    ended.flatMap(({ row }) => unlistRun(row.id)),
  );
}

/** Resolves to false if the page has been replaced meanwhile. */
export async function dropFromPage(rt: Runtime, page: Page, runIds: ReadonlySet<string>): Promise<boolean> {
  const { name, member } = page;
  const text = await readPage(rt, page);
  const rows = text ? rowsIn(text) : [];
  const kept = rows.filter(({ id }) => !runIds.has(id));
  if (text && kept.length === rows.length) return true;
  const isReplaced = await addPage(
    rt,
    kept,
    [{ is: "equal", key: keys.page(name), value: "1" }],
    [
      { op: "delete", key: keys.page(name) },
      { op: "remove", key: keys.pages, member },
      { op: "remove", key: keys.pageAges, member },
      litter(name, rt.now()),
    ],
  );
  rt.pages.delete(name);
  await sweepLitter(rt);
  return isReplaced;
}

/** For the commit that reopens or erases a run, so that a crash can't leave its old row in a page. */
export const markStale = (runId: string): Change => ({
  op: "schedule",
  key: keys.staleRows,
  member: runId,
  at: 0,
});

/** Drops these runs' rows from their pages, or by default those of all runs that are marked. */
export async function dropStaleRows(rt: Runtime, given?: readonly string[]): Promise<void> {
  const key = keys.staleRows;
  const runIds = given ?? (await rt.store.due(key, 0, PAGE_ROWS.most)).map(({ member }) => member);
  if (runIds.length === 0) return;
  await dropFromArchive(rt, runIds);
  await rt.store.commit(newCommit(runIds.map((member) => ({ op: "remove", key, member }))));
}

async function dropFromArchive(rt: Runtime, runIds: readonly string[]): Promise<void> {
  const oldest = runIds.toSorted()[0] ?? "";
  for (let isDone = false; !isDone; ) {
    isDone = true;
    for await (const page of listPages(rt)) {
      if (page.newest < oldest) break;
      if (runIds.some((id) => page.oldest <= id && id <= page.newest))
        isDone = (await dropFromPage(rt, page, new Set(runIds))) && isDone;
    }
  }
}

export async function sweepLitter({ store, blobs, now }: Runtime): Promise<void> {
  for (const { member } of await store.due(keys.litter, now(), DIRECTORY_PAGE)) {
    await blobs.delete(blobKeys.page(member));
    await store.commit(newCommit([{ op: "remove", key: keys.litter, member }]));
  }
}
