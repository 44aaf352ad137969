import { expect, test } from "vitest";
import { expireRun } from "../../src/operate/erase.ts";
import { BLOB_CALL_MS } from "../../src/storage/blobs.ts";
import { blobKeys, keys } from "../../src/storage/keys.ts";
import { StorageError } from "../../src/storage/store.ts";
import { DAY, MINUTE, SECOND } from "../../src/util/duration.ts";
import { hideCard, meddled } from "./meddled.ts";
import { refusal } from "./setup.ts";

test("a slow seal does not undo a mark that is made as soon as the run ends", async () => {
  const app = await meddled();
  app.slowOnce();
  const { id } = await app.go("plain");
  await app.ask("POST /runs/:id/acceptance", { id, body: { accepted: false } });
  await app.idle();
  expect((await app.ask("GET /runs/:id", { id })).acceptance.status).toBe("rejected");
});

test.each(["plain", "delegate"])("a slow seal does not bring back an erased run: %s", async (input) => {
  const app = await meddled();
  app.slowOnce();
  const { id, children } = await app.go(input);
  await app.ask("DELETE /runs/:id", { id });
  await app.idle();
  await expect(app.ask("GET /runs/:id", { id: children[0]?.id ?? id })).rejects.toMatchObject(refusal(404));
});

test("a run stays claimed for as long as a write of its seal can take", async () => {
  const app = await meddled();
  const { reached, free } = app.stallOnce();
  const { id } = await app.go("plain");
  await reached;
  app.offset += BLOB_CALL_MS + SECOND;
  expect((await app.rt.store.read({ values: [keys.sealing(id)] })).values).toEqual([expect.any(String)]);
  free();
});

test("a write that outlasts even the claim does not bring back an erased run", async () => {
  const app = await meddled();
  const { reached, free } = app.stallOnce();
  const { id } = await app.go("plain");
  await reached;
  app.offset += 5 * MINUTE;
  await app.ask("DELETE /runs/:id", { id });
  free();
  await app.idle();
  await expect(app.ask("GET /runs/:id", { id })).rejects.toMatchObject(refusal(404));
});

test("housekeeping deletes what lands in an erased run's folder after its writer has gone", async () => {
  const app = await meddled();
  const { id } = await app.go("plain");
  await app.ask("DELETE /runs/:id", { id });
  await app.rt.blobs.put(blobKeys.trace(id, 0), new Uint8Array(1));
  app.offset += 20 * MINUTE;
  await app.keepHouse();
  await expect(app.ask("GET /runs/:id/trace", { id })).rejects.toMatchObject(refusal(404));
});

test("a run whose stored text was redacted by a seal that then failed is not continued", async () => {
  const app = await meddled({ redact: (text) => text.replace("4242", "[card]") });
  app.before = async (operation, key) => {
    if (operation !== "put" || !key.includes("trace")) return;
    app.mend();
    throw new StorageError("down");
  };
  const padding = "x".repeat(200_000);
  const { id } = await app.go(`fail ${padding} 4242 ${padding}`);
  await app.idle();
  app.offset += 2 * MINUTE;
  await expect(app.ask("POST /runs/:id/continue", { id })).rejects.toMatchObject(refusal(409, "redacted"));
});

test("a seal keeps its claim while it reads many files that it need not change", async () => {
  const app = await meddled({ redact: (text) => text });
  app.before = async (operation, key) => {
    if (operation === "get" && key.includes("/files/")) app.offset += SECOND;
  };
  const { id } = await app.go("save");
  await app.idle();
  expect(await app.rt.blobs.get(blobKeys.summary(id))).not.toBeNull();
});

test("a seal that is cut short at each try, as by a Worker's limit on calls, goes on from where it was", async () => {
  const app = await meddled(hideCard);
  let reads = 0;
  app.before = async (operation, key) => {
    if (operation !== "get" || !key.includes("/files/") || ++reads % 300 > 0) return;
    throw new StorageError("Too many subrequests.");
  };
  const { id } = await app.go("save");
  await app.idle();
  app.offset += 2 * MINUTE;
  expect((await app.ask("GET /runs/:id/artifacts", { id })).items).toMatchObject([{ bytes: 11 }]);
  expect(await app.rt.blobs.get(blobKeys.summary(id))).not.toBeNull();
});

test("housekeeping finishes an erasure that was cut short, also of the row in its page", async () => {
  const app = await meddled({ retention: false });
  const { id } = await app.go("plain");
  await app.archive();
  app.failPages();
  await expect(app.ask("DELETE /runs/:id", { id })).rejects.toThrow();
  app.mend();
  app.offset += DAY;
  await app.keepHouse();
  await expect(app.ask("GET /runs/:id", { id })).rejects.toMatchObject(refusal(404));
  expect((await app.ask("GET /search", { query: { q: "plain" } })).items).toEqual([]);
});

test("a continued run goes on though its page can't be written, and is kept from its last end", async () => {
  const app = await meddled({ retention: "30d" });
  const { id } = await app.go("fail");
  await app.archive();
  app.offset += 20 * DAY;
  app.failPages();
  await app.ask("POST /runs/:id/continue", { id });
  app.mend();
  await app.until(id, "output");
  await app.archive();
  app.offset += 10 * DAY;
  await app.keepHouse();
  expect((await app.ask("GET /runs/:id", { id })).status).toBe("succeeded");
  expect((await app.ask("GET /search", { query: { status: "failed" } })).items).toEqual([]);
});

test("a run that has ended anew since housekeeping found it is not expired", async () => {
  const app = await meddled();
  const { id, endedAt } = await app.go("fail");
  app.offset += DAY;
  await app.ask("POST /runs/:id/continue", { id });
  await app.until(id, "output");
  await app.idle();
  expect([await expireRun(app.rt, id, Date.parse(endedAt)), await app.found()]).toEqual([false, [id]]);
});

test("a run is not erased while an open run of its thread carries its history", async () => {
  const app = await meddled();
  const { id } = await app.go("plain", { thread: "t" });
  const open = await app.go("wait", { thread: "t", field: "waiting" });
  await expect(app.ask("DELETE /runs/:id", { id })).rejects.toMatchObject(refusal(409, open.id));
  expect(await app.found()).toEqual([open.id, id]);
});

test("erasing one run of a thread does not let an earlier one go on behind the later ones", async () => {
  const app = await meddled();
  const [failed, middle, last] = [
    await app.go("fail", { thread: "t" }),
    await app.go("plain", { thread: "t" }),
    await app.go("plain", { thread: "t" }),
  ];
  await app.ask("DELETE /runs/:id", { id: middle.id });
  await expect(app.ask("POST /runs/:id/continue", { id: failed.id })).rejects.toMatchObject(
    refusal(409, last.id),
  );
});
