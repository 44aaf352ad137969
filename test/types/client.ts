// Checked by `npm run typecheck`. Each expected error fails the check if it goes away.
import type { ApprovalView, CaseRecord, Entry, Report, RunRow } from "belay-agents";
import { createClient, followRun, listAll } from "belay-agents/client";
import { expectTypeOf } from "vitest";

const belay = createClient({ url: "http://127.0.0.1:8787" });
const { id } = await belay("POST /runs", { body: { agent: "clerk", input: "Go." } });

expectTypeOf((await belay("GET /runs/:id", { id })).report).toEqualTypeOf<Report>();
expectTypeOf((await belay("GET /approvals")).items).toEqualTypeOf<ApprovalView[]>();
expectTypeOf(await belay("GET /runs/:id/record", { id })).toEqualTypeOf<CaseRecord>();
expectTypeOf(await belay("GET /runs/:id/artifacts/:path{.+}", { id, path: "a/b" })).toEqualTypeOf<Response>();
for await (const row of listAll(belay, "GET /search")) expectTypeOf(row).toEqualTypeOf<RunRow>();
for await (const { entry } of followRun(belay, id)) expectTypeOf(entry).toEqualTypeOf<Entry>();

// @ts-expect-error: there is no such route.
belay("GET /nothing");
// @ts-expect-error: the path needs an id.
belay("GET /runs/:id");
// @ts-expect-error: a decision needs a digest.
belay("POST /approvals/:id/decision", { id, body: { decision: "approve" } });
// @ts-expect-error: there is no such status.
belay("GET /runs", { query: { status: "asleep" } });
// @ts-expect-error: a duration is text.
belay("POST /runs/:id/continue", { id, body: { more: { time: 5 } } });
// @ts-expect-error: a run is not a list.
listAll(belay, "GET /runs/:id", { id });
