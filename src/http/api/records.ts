import { caseRecord, caseRecordOf } from "../../context/case-record.ts";
import { type FileRef, fileInfo, listFiles } from "../../files/ref.ts";
import { awaitSeal } from "../../operate/reopen.ts";
import { filesAsKept } from "../../records/redact-blobs.ts";
import { outline, outlineOf, outlineQuery } from "../../records/timeline/outline.ts";
import { readSpans } from "../../records/timeline/read.ts";
import { span } from "../../records/timeline.ts";
import { loadWholeState, toJsonLines, tracePages } from "../../records/trace.ts";
import { isRunId } from "../../run/ids.ts";
import { loadRun, noSuchRun } from "../../run/load.ts";
import type { Runtime } from "../../runtime.ts";
import { blobKeys } from "../../storage/keys.ts";
import { Refusal } from "../../util/refusal.ts";
import { utf8 } from "../../util/text.ts";
import { streamEvents } from "../events.ts";
import { listOf, route } from "../route.ts";

async function filesOf(rt: Runtime, runId: string): Promise<Map<string, FileRef>> {
  const run = await loadRun(rt, runId);
  if (!run) throw noSuchRun();
  if (!run.ended) return new Map(run.state.files);
  // Or a file could change between its listing and its download.
  if (rt.app.redact && !run.sealed && run.files.length > 0)
    await awaitSeal(rt, { runId, agent: run.view.agent });
  return new Map(await filesAsKept(rt, run));
}

export const recordRoutes = {
  "GET /runs/:id/trace": route({
    summary: "Get a run's journal, as JSON Lines. Each line is an Entry.",
    role: "read",
    own: true,
    reply: "application/x-ndjson",
    async handle({ rt, param, c }) {
      const pages = (await tracePages(rt, param("id")))[Symbol.asyncIterator]();
      const body = new ReadableStream({
        async pull(stream) {
          const { done, value } = await pages.next();
          if (done) stream.close();
          else stream.enqueue(utf8(toJsonLines(value)));
        },
      });
      return c.body(body, 200, { "content-type": "application/x-ndjson; charset=utf-8" });
    },
  }),

  "GET /runs/:id/events": route({
    summary: "Follow a run's journal until the run ends. Each event's data is an Entry.",
    headers: { "Last-Event-ID": "Go on after this event." },
    also: { 204: "The run has ended, and there is no further event." },
    role: "read",
    own: true,
    reply: "text/event-stream",
    handle: ({ rt, param, c }) => streamEvents(c, rt, param("id")),
  }),

  "GET /runs/:id/timeline": route({
    summary: "Get a run's model calls, tool calls, approvals, steps and children, as timed spans.",
    role: "read",
    own: true,
    reply: listOf(span),
    handle: async ({ rt, param }) => ({ items: await readSpans(rt, param("id")), cursor: null }),
  }),

  "GET /runs/:id/outline": route({
    summary: "Get one page of one level of a run's timeline.",
    role: "read",
    own: true,
    query: outlineQuery,
    reply: outline,
    handle: async ({ rt, param, query }) => outlineOf(await readSpans(rt, param("id")), query, rt.now()),
  }),

  "GET /runs/:id/record": route({
    summary: "Get a run's case record.",
    role: "read",
    own: true,
    reply: caseRecord,
    async handle({ rt, param }) {
      const state = await loadWholeState(rt, param("id"));
      const record = caseRecordOf(state);
      if (state.ended && state.files.size > 0) record.artifacts = listFiles(await filesOf(rt, param("id")));
      return record;
    },
  }),

  "GET /runs/:id/blobs/:folder/:name": route({
    summary: "Download a large text, or a version of a file, by the key that the trace gives for it.",
    role: "read",
    reply: "application/octet-stream",
    async handle({ rt, param, c }) {
      const [id, folder, name] = [param("id"), param("folder"), param("name")];
      const isKey = isRunId(id) && ["files", "stored"].includes(folder) && /^[0-9a-f]{16,64}$/.test(name);
      const bytes = isKey && (await rt.blobs.get(`${blobKeys.run(id)}/${folder}/${name}`));
      if (!bytes) throw new Refusal("not_found", "The run has no such blob.");
      return c.body(bytes as Uint8Array<ArrayBuffer>, 200, {
        "content-type": "application/octet-stream",
        "content-disposition": "attachment",
        "x-content-type-options": "nosniff",
      });
    },
  }),

  "GET /runs/:id/artifacts": route({
    summary: "List a run's files.",
    role: "read",
    own: true,
    reply: listOf(fileInfo),
    handle: async ({ rt, param }) => ({ items: listFiles(await filesOf(rt, param("id"))), cursor: null }),
  }),

  "GET /runs/:id/artifacts/:path{.+}": route({
    summary: "Download one of a run's files.",
    role: "read",
    own: true,
    reply: "application/octet-stream",
    async handle({ rt, param, c }) {
      const path = param("path").normalize("NFC");
      const ref = (await filesOf(rt, param("id"))).get(path);
      const bytes = ref && (await rt.blobs.get(ref.key));
      if (!bytes) throw new Refusal("not_found", "The run has no such artifact.");
      const name = encodeURIComponent(path.slice(path.lastIndexOf("/") + 1)).replace(/['()*]/g, "_");
      // A model wrote it, so a browser must never open it as a page of this app.
      return c.body(bytes as Uint8Array<ArrayBuffer>, 200, {
        "content-type": ref.type,
        "content-disposition": `attachment; filename*=UTF-8''${name}`,
        "content-security-policy": "sandbox; default-src 'none'",
        "x-content-type-options": "nosniff",
        etag: `"${ref.sha256}"`,
      });
    },
  }),
};
