import { expect, test } from "vitest";
import { keys, runOfBlob } from "../../src/storage/keys.ts";
import { newCommit, StorageError } from "../../src/storage/store.ts";
import { HOUR, MINUTE } from "../../src/util/duration.ts";
import { hideCard, meddled } from "./meddled.ts";
import { refusal, scripted } from "./setup.ts";

const PADDING = "x".repeat(100_000);
const card = { name: "a", base64: btoa("Card: 4242") };

/** An app that can tell which of the texts and files that it was given are still stored. */
async function watched(options = {}) {
  const app = await meddled(options);
  const written = new Set();
  const watching = Object.assign(app, {
    beforePut: async (_key) => {},
    async stored() {
      const blobs = await Promise.all([...written].map(async (key) => [key, await app.rt.blobs.get(key)]));
      return blobs.flatMap(([key, bytes]) =>
        bytes ? [{ runId: runOfBlob(key), text: new TextDecoder().decode(bytes) }] : [],
      );
    },
    async anHourLater() {
      await app.idle();
      app.offset += HOUR + MINUTE;
      await app.keepHouse();
    },
  });
  app.before = async (operation, key) => {
    if (operation !== "put" || !/\/(files|stored)\//.test(key)) return;
    written.add(key);
    await watching.beforePut(key);
  };
  return watching;
}

test("the files of a repeated request are deleted at once", async () => {
  const app = await watched();
  const body = { agent: "clerk", input: "plain", files: [card] };
  const start = () => app.ask("POST /runs", { body, headers: { "Idempotency-Key": "one" } });
  const [{ id }] = await Promise.all([start(), start()]);
  await start();
  expect(await app.stored()).toMatchObject([{ runId: id }]);
});

test("what a refused request has stored is deleted, and what an open or an ended run came with is not", async () => {
  const app = await watched();
  const open = await app.go(`wait ${PADDING}`, { files: [card], field: "waiting" });
  const ended = await app.go(`plain ${PADDING}`, { files: [card] });
  await expect(app.go(`plain ${PADDING}`, { files: [card, card] })).rejects.toMatchObject(
    refusal(422, "Two files"),
  );
  expect(await app.rt.store.members(keys.strays, { limit: 9 })).toHaveLength(2);
  await app.anHourLater();
  expect((await app.stored()).map(({ runId }) => runId)).toEqual([open.id, open.id, ended.id, ended.id]);
  expect(await app.rt.store.members(keys.strays, { limit: 1 })).toEqual([]);
});

test("a request that was frozen between two files for over an hour gives its run both", async () => {
  const app = await watched();
  let puts = 0;
  app.beforePut = async () => {
    if (++puts === 2) await app.anHourLater();
  };
  const { id } = await app.go("plain", { files: [card, { name: "b", base64: btoa("b") }] });
  expect((await app.stored()).filter(({ runId }) => runId === id)).toHaveLength(2);
});

test("blobs that can't be deleted hold up no others, and are tried again", async () => {
  const app = await watched();
  const many = Array.from({ length: 99 }, (_, n) => ({ name: `${n}`, base64: btoa(`${n}`) }));
  await expect(app.go(PADDING, { files: [...many, many[0]] })).rejects.toMatchObject(refusal(422));
  const [{ runId: stuck }] = await app.stored();
  app.offset += MINUTE;
  await expect(app.go("plain", { files: [card, card] })).rejects.toMatchObject(refusal(422));
  app.before = async (operation, key) => {
    if (operation === "delete" && key.includes(stuck)) throw new StorageError("denied");
  };
  await app.anHourLater();
  expect((await app.stored()).map(({ runId }) => runId)).toEqual(Array(100).fill(stuck));
  app.mend();
  await app.anHourLater();
  expect(await app.stored()).toEqual([]);
});

test("the copy for a child whose start was never stored is deleted", async () => {
  const script = ({ instructions }) => (instructions.includes("Polite.") ? '{"passed": true}' : "Done.");
  const app = await watched({ agents: [scripted(script, { done: [{ name: "tone", review: "Polite." }] })] });
  const folders = [];
  app.beforePut = async (key) => {
    if (folders.push(runOfBlob(key)) !== 2) return;
    // As if the worker had been replaced.
    await app.rt.store.commit(newCommit([{ op: "set", key: keys.holder(folders[0]), value: "another" }]));
    app.offset += MINUTE;
  };
  const { id, children } = await app.go(PADDING);
  expect(folders).toHaveLength(3);
  await app.anHourLater();
  expect((await app.stored()).map(({ runId }) => runId)).toEqual([id, children[0].id]);
});

test.for([
  ["a file", { input: "plain", files: [card] }],
  ["a long text", { input: `plain: 4242 ${PADDING}` }],
])("%s that reaches a thread's run just after its seal is redacted there", async ([, message]) => {
  const app = await watched(hideCard);
  const first = await app.go("wait", { thread: "t", field: "waiting" });
  app.beforePut = async () => {
    app.beforePut = async () => {};
    await app.ask("POST /runs/:id/cancel", { id: first.id });
    await app.until(first.id, "endedAt");
    await app.idle();
  };
  const second = await app.go(message.input, { ...message, thread: "t" });
  await app.anHourLater();
  const text = expect.stringMatching(/^\w+: \[card\]/);
  expect(await app.stored()).toEqual([first, second].map(({ id }) => ({ runId: id, text })));
});
