import { html } from "hono/html";
import { utcTime } from "../approvals/wording.ts";
import type { Html } from "../http/page.ts";
import { shorten, visible } from "../util/text.ts";
import { relative, words } from "./format.ts";
import type { Look } from "./look.ts";

export type Piece = Html | string | false | undefined | null | Piece[];
export type Tone = "good" | "bad" | "warn" | "busy" | "plain";

const TONES: Record<Exclude<Tone, "plain">, string[]> = {
  good: ["succeeded", "accepted", "passed", "active", "started", "ok"],
  bad: ["failed", "rejected", "refused", "regressed", "error"],
  warn: ["waiting", "stopped", "pending", "paused", "proposed", "unknown"],
  busy: ["running", "queued", "open"],
};

export const toneOf = (word: string): Tone =>
  (Object.entries(TONES).find(([, known]) => known.includes(word))?.[0] as Tone | undefined) ?? "plain";

export const badge = (word: string, tone: Tone = toneOf(word)): Html =>
  html`<span class="badge ${tone}">${words(word)}</span>`;

/** Text from outside, cut to a length and with its hidden characters spelt out. */
export const clip = (text: string, maxChars = 200): string => visible(shorten(text, maxChars));

export const when = ({ rt }: Look, iso: string): Html =>
  html`<time datetime="${iso}" title="${utcTime(iso)}">${relative(Date.parse(iso), rt.now())}</time>`;

export const heading = (title: Piece, about?: Piece, controls?: Piece): Html =>
  html`<header class="heading"><div><h1>${title}</h1>${about && html`<p class="soft">${about}</p>`}</div>
${controls && html`<div class="controls">${controls}</div>`}</header>`;

/** The id lets a refresh find it again. */
export const card = (id: string, title: Piece, body: Piece, aside?: Piece): Html =>
  html`<section class="card" id="${id}"><header><h2>${title}</h2>${aside && html`<span class="soft">${aside}</span>`}</header>${body}</section>`;

export const empty = (title: string, text: Piece): Html =>
  html`<div class="empty"><strong>${title}</strong><p class="soft">${text}</p></div>`;

export const facts = (all: Record<string, Piece>): Html =>
  html`<dl class="facts">${Object.entries(all).map(
    ([name, value]) => value && html`<div><dt>${clip(name)}</dt><dd>${value}</dd></div>`,
  )}</dl>`;

export interface Row {
  id: string;
  href?: string;
  lead?: Piece;
  title: Piece;
  text?: Piece;
  end?: Piece[];
}

export const rows = (all: Row[]): Html =>
  html`<ul class="rows">${all.map(
    ({ id, href, lead, title, text, end = [] }) => html`<li id="${id}">
${lead && html`<span class="lead">${lead}</span>`}
<div class="what">${href ? html`<a data-row href="${href}">${title}</a>` : html`<span>${title}</span>`}${text && html`<p>${text}</p>`}</div>
<span class="end">${end.map((each) => html`<span>${each}</span>`)}</span></li>`,
  )}</ul>`;

export const table = (label: string, headings: string[], lines: Piece[][]): Html =>
  html`<div class="scroll" tabindex="0" role="region" aria-label="${label}"><table class="figures">
<thead><tr>${headings.map((each) => html`<th scope="col">${each}</th>`)}</tr></thead>
<tbody>${lines.map(([first, ...rest]) => html`<tr><th scope="row">${first}</th>${rest.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</tbody></table></div>`;

export const linkButton = (href: string, label: string, look = ""): Html =>
  html`<a class="button ${look}" href="${href}">${label}</a>`;

export const postButton = (action: string, label: string, look = ""): Html =>
  html`<form method="post" action="${action}"><button class="${look}">${label}</button></form>`;

export const more = (href: string | false | null, label: string): Piece =>
  href && html`<footer class="pager"><a href="${href}">${label} →</a></footer>`;

export function select(name: string, label: string, options: string[][], chosen = ""): Html {
  return html`<select name="${name}" aria-label="${label}">${options.map(
    ([value = "", text = value]) =>
      html`<option value="${value}" ${value === chosen && "selected"}>${text}</option>`,
  )}</select>`;
}

const percent = (share: number): string => `${(100 * Math.min(Math.max(share, 0), 1)).toFixed(2)}%`;
const THINNEST = 0.012;

/** Drawn as SVG, since the content security policy allows no style attribute. Both shares are of 1. */
export function bar(from: number, length: number, look: string): Html {
  const width = length > 0 ? Math.max(length, THINNEST) : 0;
  return html`<svg class="bar ${look}" aria-hidden="true"><rect x="${percent(Math.min(from, 1 - width))}" width="${percent(width)}" height="100%" rx="2"/></svg>`;
}
