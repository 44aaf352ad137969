import { html } from "hono/html";
import { checkRequest } from "../../http/body.ts";
import type { Html } from "../../http/page.ts";
import { acceptanceStatus } from "../../records/report-schema.ts";
import type { RunRow } from "../../records/row.ts";
import { runFilter } from "../../records/search.ts";
import { runStatus } from "../../records/view.ts";
import { gist, money } from "../format.ts";
import type { Handler, Look, Screen } from "../look.ts";
import { badge, clip, empty, heading, more, rows, select, when } from "../parts.ts";

const FILTERS = ["q", "agent", "status", "show", "since", "until"];

export const runList = (look: Look, runs: RunRow[]): Html =>
  rows(
    runs.map((run) => ({
      id: run.id,
      href: look.href(`/runs/${run.id}`),
      lead: badge(run.status),
      title: clip(gist(run.input) || run.trigger),
      text: html`<strong>${run.agent}</strong>${run.result && run.result !== "null" && ` · ${clip(gist(run.result))}`}`,
      end: [
        run.acceptance === "pending" ? "to accept" : run.acceptance,
        money(run.usd),
        when(look, run.createdAt),
      ],
    })),
  );

function filterForm({ query }: Look, agents: string[]): Html {
  const options = (any: string, values: string[]): string[][] => [["", any], ...values.map((each) => [each])];
  const shows = [
    ["", "All jobs"],
    ["attention", "In the inbox"],
    ["accepted", "Accepted"],
    ["rejected", "Rejected"],
    ["pending", "To accept"],
  ];
  return html`<form class="filters" role="search">
<input type="search" name="q" value="${query.q}" maxlength="200" aria-label="Search" placeholder="Search by id, input, context or result">
${select("agent", "Agent", options("All agents", agents), query.agent)}
${select("status", "Status", options("Any status", runStatus.options), query.status)}
${select("show", "Jobs", shows, query.show)}
<label>From <input type="date" name="since" value="${query.since}"></label>
<label>Before <input type="date" name="until" value="${query.until}"></label>
<button>Search</button></form>`;
}

async function runsPage(look: Look): Promise<Screen> {
  const { api, href, query } = look;
  const given = Object.fromEntries(FILTERS.map((name) => [name, query[name] || undefined]));
  const filter = checkRequest(runFilter, {
    ...given,
    attention: given.show === "attention" || undefined,
    acceptance: acceptanceStatus.safeParse(given.show).data,
  });
  const [{ items, cursor }, agents] = await Promise.all([
    api("GET /search", { query: { ...filter, cursor: query.cursor } }),
    api("GET /agents"),
  ]);
  const isNarrowed = Object.values(given).some(Boolean) || Boolean(query.cursor);
  const none = isNarrowed
    ? empty("No run matches", html`Try fewer words, or <a href="${href("/runs")}">clear the filters</a>.`)
    : empty(
        "No runs yet",
        html`A webhook, a schedule or an event starts one. See <a href="${href("/agents")}">what each agent listens for</a>.`,
      );
  return {
    title: "Runs",
    section: "Runs",
    // A search can read every run's row, so it is not repeated unasked.
    live: isNarrowed ? undefined : items,
    body: html`${heading("Runs")}${filterForm(
      look,
      agents.items.map(({ name }) => name),
    )}
<div class="card" id="list">${items.length > 0 ? runList(look, items) : none}${more(cursor && href("/runs", { ...given, cursor }), "Older runs")}</div>`,
  };
}

export const runListPages: Record<string, Handler> = { "GET /runs": runsPage };
