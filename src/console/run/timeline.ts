import { html } from "hono/html";
import type { Html } from "../../http/page.ts";
import type { Span } from "../../records/timeline.ts";
import { count, counted } from "../format.ts";
import type { Look, Query } from "../look.ts";
import { card, clip, empty, type Piece } from "../parts.ts";
import { type Scale, spanRow } from "./span-row.ts";
import { axisOf, type Branch, treeOf } from "./tree.ts";

const PAGE = 50;
/** A branch with more spans than this opens on a page of its own. */
const UNFOLDED = 8;

const isFolded = ({ size }: Branch): boolean => size > UNFOLDED;
const unfold = (branch: Branch): Branch[] => [
  branch,
  ...(isFolded(branch) ? [] : branch.under.flatMap(unfold)),
];

/** One page of one level of a run's spans. An open run shows its last page, where the news is. */
export function timeline(look: Look, spans: Span[], isOpen: boolean): Html {
  const { query } = look;
  const { top, branches } = treeOf(spans);
  const parent = branches.get(query.under ?? "");
  const level = parent?.under ?? top;
  const listed = query.only ? level.filter(({ hasProblem }) => hasProblem) : level;
  const pages = Math.max(1, Math.ceil(listed.length / PAGE));
  const page = Math.min(
    Math.max(Number.parseInt(query.page ?? "", 10) || (isOpen && !parent ? pages : 1), 1),
    pages,
  );
  const shown = listed.slice((page - 1) * PAGE, page * PAGE);

  const link = (label: string, changes: Query): Html =>
    html`<a href="${look.href(`/runs/${look.id}`, { under: query.under, only: query.only, ...changes })}#timeline">${label}</a>`;
  const visible = shown.flatMap(unfold);
  const now = look.rt.now();
  const scale: Scale = {
    now,
    place: axisOf(
      visible.map(({ span }) => span),
      spans,
      now,
    ),
    mostUsd: Math.max(0, ...visible.map(({ usd }) => usd ?? 0)),
  };
  function draw(branch: Branch): Piece {
    const { span, under } = branch;
    const failed = under.filter(({ hasProblem }) => hasProblem).length;
    const label = `Show ${counted(under.length, under[0]?.span.kind === "item" ? "item" : "step")}`;
    const inner = isFolded(branch)
      ? html`<p class="folded">${link(label, { under: span.id })}${failed > 0 && html` · ${link(`${count(failed)} with a problem`, { under: span.id, only: "problems" })}`}</p>`
      : under.map(draw);
    return [
      spanRow(look, branch, scale),
      under.length > 0 && html`<div class="under" id="under-${span.id}">${inner}</div>`,
    ];
  }

  const pager =
    pages > 1 &&
    html`<footer class="pager"><span class="soft">${count((page - 1) * PAGE + 1)} to ${count((page - 1) * PAGE + shown.length)} of ${count(listed.length)}</span>
${page > 1 && [link("First", { page: 1 }), link("Earlier", { page: page - 1 })]}${page < pages && [link("Later", { page: page + 1 }), link("Last", { page: pages })]}</footer>`;
  const filter = query.only
    ? link("Show all", { only: "" })
    : level.some(({ hasProblem }) => hasProblem) && link("Only problems", { only: "problems" });
  const body =
    shown.length > 0
      ? html`<div class="legend" aria-hidden="true"><span>Step</span><span>Time, with waits shortened</span><span>Cost</span></div>${shown.map(draw)}${pager}`
      : empty(
          "No steps to show",
          isOpen ? "They appear here as the run takes them." : "The run took none of this kind.",
        );
  const title = parent
    ? html`${link("Timeline", { under: "", only: "" })} / ${clip(parent.span.content.note ?? parent.span.name, 80)}`
    : "Timeline";
  return card("timeline", title, body, filter);
}
