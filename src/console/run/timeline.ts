import { html } from "hono/html";
import type { Html } from "../../http/page.ts";
import { type Outline, type OutlineRow, OUTLINE_PAGE as PAGE } from "../../records/timeline/outline.ts";
import type { Span } from "../../records/timeline.ts";
import { count, counted } from "../format.ts";
import type { Look, Query } from "../look.ts";
import { card, clip, empty, type Piece } from "../parts.ts";
import { type Scale, spanRow } from "./span-row.ts";

/** One page of one level of a run's spans. An open run shows its last page, where the news is. */
export function timeline(look: Look, outline: Outline, isOpen: boolean): Html {
  const { query } = look;
  const { rows, under: parent, page, pages, listed, whole } = outline;
  const ids = new Set(rows.flatMap(({ span }) => (span.kind === "run" ? [] : span.id)));
  const within = Map.groupBy(rows, ({ span: { parentId = "" } }) => (ids.has(parentId) ? parentId : ""));
  const shown = within.get("") ?? [];

  const link = (label: string, changes: Query): Html =>
    html`<a href="${look.href(`/runs/${look.id}`, { under: query.under, only: query.only, ...changes })}#timeline">${label}</a>`;
  const now = look.rt.now();
  const scale: Scale = {
    now,
    place: axisOf(
      rows.map(({ span }) => span),
      whole.longestWorkMs,
      now,
    ),
    mostUsd: Math.max(0, ...rows.map(({ usd }) => usd ?? 0)),
  };
  function draw(row: OutlineRow): Piece {
    const { span, folded } = row;
    const inner = folded
      ? html`<p class="folded">${link(`Show ${counted(folded.steps, folded.areItems ? "item" : "step")}`, { under: span.id })}${folded.problems > 0 && html` · ${link(`${count(folded.problems)} with a problem`, { under: span.id, only: "problems" })}`}</p>`
      : within.get(span.id)?.map(draw);
    return [
      spanRow(look, row, scale),
      inner && html`<div class="under" id="under-${span.id}">${inner}</div>`,
    ];
  }

  const pager =
    pages > 1 &&
    html`<footer class="pager"><span class="soft">${count((page - 1) * PAGE + 1)} to ${count((page - 1) * PAGE + shown.length)} of ${count(listed)}</span>
${page > 1 && [link("First", { page: 1 }), link("Earlier", { page: page - 1 })]}${page < pages && [link("Later", { page: page + 1 }), link("Last", { page: pages })]}</footer>`;
  const filter = query.only
    ? link("Show all", { only: "" })
    : outline.hasProblem && link("Only problems", { only: "problems" });
  const body =
    shown.length > 0
      ? html`<div class="legend" aria-hidden="true"><span>Step</span><span>Time, with waits shortened</span><span>Cost</span></div>${shown.map(draw)}${pager}`
      : empty(
          "No steps to show",
          isOpen ? "They appear here as the run takes them." : "The run took none of this kind.",
        );
  const title = parent
    ? html`${link("Timeline", { under: "", only: "" })} / ${clip(parent.content.note ?? parent.name, 80)}`
    : "Timeline";
  return card("timeline", title, body, filter);
}

const LEAST_STRETCH_MS = 10;

/** Gives a time's place from 0 to 1. No stretch is longer than the longest work, or a day's wait would hide all else. */
function axisOf(shown: Span[], longestWorkMs: number, now: number): (time: number) => number {
  const longest = Math.max(longestWorkMs, LEAST_STRETCH_MS);
  const times = [...new Set(shown.flatMap(({ start, end = now }) => [start, end]))].sort((a, b) => a - b);
  let length = 0;
  const places = new Map(
    times.map((time, index) => {
      length += Math.min(time - (times[index - 1] ?? time), longest);
      return [time, length];
    }),
  );
  return (time) => (places.get(time) ?? 0) / (length || 1);
}
