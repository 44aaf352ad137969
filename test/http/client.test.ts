import { ApiError, createClient, followRun, listAll } from "belay-agents/client";
import { expect, test } from "vitest";
import { calls, clerk, spyTool } from "../support/apps.ts";

/** `between` stands for the network. */
const clientOf = (app, between = (send) => send()) =>
  createClient({
    url: "http://localhost/",
    fetch: (url, { method, body, headers }) =>
      between(() => app.api(url, body && JSON.parse(body), headers, method)),
  });

test("it pages through a list, and keeps the filter", async () => {
  const app = await clerk({});
  const ids = [];
  for (const word of ["fig", "plum", "fig", "fig", "plum"]) ids.push((await app.run("clerk", word)).id);
  const rows = await Array.fromAsync(
    listAll(clientOf(app), "GET /search", { query: { q: "fig", limit: 2 } }),
  );
  expect(rows.map(({ id }) => id)).toEqual([ids[3], ids[2], ids[0]]);
});

test("it gives every event once, through cut streams and failed requests, and from a position", async () => {
  const app = await clerk({
    script: [calls("look"), "Voilà."],
    tools: [spyTool("look", { effect: "read" })],
  });
  const { id } = await app.go();
  const trace = await app.trace(id);
  let requests = 0;
  const flaky = clientOf(app, async (send) => {
    if (++requests === 2) throw new TypeError("fetch failed");
    if (requests === 3) return new Response("Bad gateway", { status: 502 });
    const response = await send();
    if (response.status !== 200) return response;
    // Three events, and the start of a fourth.
    const [whole, rest] = /^((?:.+\n.+\n\n){1,3})(.{0,20})/.exec(await response.text()).slice(1);
    async function* cut() {
      yield new TextEncoder().encode(whole + rest);
      await new Promise((resolve) => setTimeout(resolve, 5));
      throw new TypeError("terminated");
    }
    return new Response(ReadableStream.from(cut()));
  });
  const outages = [];
  const events = await Array.fromAsync(followRun(flaky, id, { onOutage: (cause) => outages.push(cause) }));
  expect(events).toEqual(trace.map((entry, index) => ({ position: index + 1, entry })));
  expect(outages).toHaveLength(1);
  expect(await Array.fromAsync(followRun(clientOf(app), id, { after: 2 }))).toEqual(events.slice(2));
});

test("following ends on a refusal, at the end of its patience, or when it is aborted", async () => {
  const app = await clerk({ script: [calls("pay")], tools: [spyTool("pay")] });
  await expect(followRun(clientOf(app), "run_none").next()).rejects.toMatchObject({ code: "not_found" });
  const down = clientOf(app, () => Promise.reject(new TypeError("fetch failed")));
  await expect(followRun(down, "run_none", { patienceMs: 50 }).next()).rejects.toThrow("fetch failed");
  const signal = AbortSignal.abort(new Error("Enough."));
  await expect(followRun(down, "run_none", { signal }).next()).rejects.toThrow("Enough.");
});

test("a file comes as a Response, also one that is JSON and has an odd name", async () => {
  const belay = clientOf(await clerk({}));
  const files = [{ name: "a #1 100%.json", base64: btoa("[1]") }];
  const { id } = await belay("POST /runs", { body: { agent: "clerk", input: "Go.", files } });
  const [{ path }] = (await belay("GET /runs/:id/artifacts", { id })).items;
  expect(await (await belay("GET /runs/:id/artifacts/:path{.+}", { id, path })).text()).toBe("[1]");
});

test("a refusal, a redirect and an id that would name another route are each an ApiError", async () => {
  const app = await clerk({});
  const refused = await clientOf(app)("GET /runs", { query: { limit: 0 } }).catch((error) => error);
  expect(refused).toBeInstanceOf(ApiError);
  expect(refused).toMatchObject({ status: 400, code: "invalid_request" });
  await expect(clientOf(app)("GET /runs/:id/record", { id: ".." })).rejects.toMatchObject({ status: 400 });
  const moved = clientOf(app, async () => Response.redirect("https://localhost/", 301));
  await expect(moved("GET /runs")).rejects.toMatchObject({ status: 301, code: "unknown" });
});
