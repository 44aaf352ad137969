import { openBlobs, openStore } from "../../node/storage.ts";
import { testApp } from "../../node/testing/index.ts";
import { defineApp, type Entry } from "../../src/index.ts";
import { archiveRows } from "../../src/records/archive.ts";
import { countJob } from "../../src/records/metrics.ts";
import { listRun, rowChanges } from "../../src/records/row.ts";
import { fold } from "../../src/run/fold.ts";
import { newRunId } from "../../src/run/ids.ts";
import { readSettings } from "../../src/settings.ts";
import { newCommit } from "../../src/storage/store.ts";
import { batchesOf } from "../../src/util/batches.ts";
import { DAY } from "../../src/util/duration.ts";
import { clerk } from "./app.ts";
import { engineless } from "./engineless.ts";
import { range } from "./feature.ts";
import { prose } from "./words.ts";

const SPAN_MS = 20 * DAY;
const hasFailed = (n: number): boolean => n % 997 === 0;

/** The first and last entries of a real run, made to be another's. */
function varied(trace: Entry[], n: number, at: number): Entry[] {
  return trace.flatMap((entry): Entry[] => {
    if (entry.type === "run.created") {
      const input = { text: `order-${n}. By ${n % 2 ? "lorry" : "barge"}. ${prose(n, 25)}` };
      return [{ ...entry, at, runId: newRunId(at), agent: `clerk-${hasFailed(n) ? 0 : n % 5}`, input }];
    }
    if (entry.type !== "run.ended") return [];
    const text = prose(-n, 20);
    return [{ ...entry, at, ...(hasFailed(n) ? { status: "failed", reason: text } : { output: text }) }];
  });
}

/** Lists, counts and archives finished runs as the product does, but does not run them or keep their traces. */
export async function fillHistory(env: Record<string, string>, size: number) {
  const app = defineApp({ agents: [clerk(["Done."])] });
  const sample = await testApp(app);
  const trace = await sample.trace((await sample.run("clerk", "Go.")).id);
  await sample.close();

  const settings = readSettings(env, "http://localhost");
  const [store, blobs] = [await openStore(app, settings, env), await openBlobs(app, settings, env)];
  const rt = engineless(app, { store, blobs, now: Date.now });
  const ids: string[] = [];
  const began = Date.now() - SPAN_MS;
  for (const batch of batchesOf(range(size), () => 1, { chars: 250 })) {
    const states = batch.map((n) => fold(varied(trace, n, began + Math.floor((n * SPAN_MS) / size))));
    ids.push(...states.map(({ created }) => created.runId));
    const changes = states.flatMap((state) => [
      listRun(state.created.runId),
      ...rowChanges(rt, state),
      ...countJob(state),
    ]);
    await store.commit(newCommit(changes));
    // As often as it can be, which gives the most pages.
    await archiveRows(rt);
  }
  await store.close();
  return {
    oldest: ids[0] ?? "",
    newest: ids.at(-1) ?? "",
    failed: ids.findLast((_, n) => hasFailed(n)) ?? "",
  };
}
