import { Hono } from "hono";
import { caseRecordOf } from "../context/case-record.ts";
import { type FileRef, listFiles } from "../files/ref.ts";
import { loadWholeState } from "../records/trace.ts";
import { loadRun, noSuchRun } from "../run/load.ts";
import type { Runtime } from "../runtime.ts";
import { Refusal } from "../util/refusal.ts";

/** Under /v1: a run's case record and artifacts, and the routes of each agent's capabilities. */
export function harnessRoutes(rt: Runtime): Hono {
  const api = new Hono();

  async function filesOf(runId: string): Promise<Map<string, FileRef>> {
    const run = await loadRun(rt, runId);
    if (!run) throw noSuchRun();
    return new Map(run.ended ? run.files : run.state.files);
  }

  api.get("/runs/:id/record", async (c) => c.json(caseRecordOf(await loadWholeState(rt, c.req.param("id")))));

  api.get("/runs/:id/artifacts", async (c) =>
    c.json({ items: listFiles(await filesOf(c.req.param("id"))), cursor: null }),
  );

  api.get("/runs/:id/artifacts/:path{.+}", async (c) => {
    const path = c.req.param("path").normalize("NFC");
    const ref = (await filesOf(c.req.param("id"))).get(path);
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
  });

  for (const agent of rt.agents.values()) {
    for (const { name, routes } of agent.use)
      if (routes) api.route(`/agents/${agent.name}/${name}`, routes(agent.store));
  }
  return api;
}
