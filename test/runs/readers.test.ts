import { expect, onTestFinished, test, vi } from "vitest";
import { sqliteStore } from "../../node/sqlite-store.ts";
import { stamp } from "../../src/run/entries.ts";
import { catchUp, Followed, readCache } from "../../src/run/read-cache.ts";
import { keys } from "../../src/storage/keys.ts";
import { newCommit } from "../../src/storage/store.ts";

const key = keys.journal("run");
const lines = (...texts) =>
  texts.map((text) => JSON.stringify(stamp({ type: "message.received", text, by: "a" }, 1)));

/** A journal of "a", "b" and "c", which a reader has seen. */
async function seen() {
  const store = sqliteStore(":memory:");
  onTestFinished(() => store.close());
  const change = (...changes) => store.commit(newCommit(changes));
  const append = (...texts) => change({ op: "append", key, items: lines(...texts) });
  await append("a", "b", "c");
  const cache = readCache().set("run", new Followed(["a", "b", "c"]).count(lines("a", "b", "c")));
  const read = () => catchUp(store, cache, "run", { add: (view, { text }) => view.push(text) });
  return { store, change, append, read };
}

test("readers take only the tail of a journal, and add each entry once", async () => {
  const { store, append, read } = await seen();
  await append("d", "e");
  const reads = vi.spyOn(store, "read");
  for (const known of await Promise.all([read(), read()]))
    expect(known).toMatchObject({ length: 5, view: ["a", "b", "c", "d", "e"] });
  expect(Math.min(...reads.mock.calls.map(([{ lists }]) => lists[0].from))).toBe(2);
});

test.for([[["a", "b"]], [["a", "b", "x"]], [["a", "b", "x", "y"]]])(
  "what was seen is not used once the journal is %j",
  async ([texts]) => {
    const { change, append, read } = await seen();
    await change({ op: "delete", key });
    await append(...texts);
    expect(await read()).toBeUndefined();
  },
);
