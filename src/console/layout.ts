import { html } from "hono/html";
import type { Html } from "../http/page.ts";
import { isRunId } from "../run/ids.ts";
import { shortDigest } from "../util/hash.ts";
import { assetVersion } from "./assets/index.ts";
import { icon } from "./icons.ts";
import type { Look, Screen, Section } from "./look.ts";
import { noticeFor } from "./notices.ts";
import { clip, facts, linkButton, postButton } from "./parts.ts";

/** Each with its path, and the key that opens it after "g". */
const SECTIONS: [Section, string, string][] = [
  ["Inbox", "/", "i"],
  ["Runs", "/runs", "r"],
  ["Agents", "/agents", "a"],
  ["Charts", "/charts", "c"],
  ["Lessons", "/lessons", "l"],
  ["Audit", "/audit", "u"],
];

function document(href: Look["href"], title: string, body: Html): string {
  const asset = (path: string): string => href(path, { v: assetVersion() });
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · Belay</title>
<link rel="icon" href="${asset("/console.svg")}">
<link rel="stylesheet" href="${asset("/console.css")}">
<script type="module" src="${asset("/console.js")}"></script>
</head>
${body}
</html>`.toString();
}

const BRAND = html`${icon("knot", "mark")}<strong>Belay</strong>`;

/** For whoever is not signed in. */
export const plainLayout = (href: Look["href"], { title, body }: Screen): string =>
  document(href, title, html`<body class="alone"><main><p class="brand">${BRAND}</p>${body}</main></body>`);

export function layout(look: Look, { title, section, body, live }: Screen): string {
  const { href, actor, rt, canOperate } = look;
  const links = SECTIONS.map(
    ([name, path, key]) =>
      html`<a href="${href(path)}" data-key="${key}" ${name === section && html`aria-current="page"`}>${icon(name)}${name}</a>`,
  );
  return document(
    href,
    title,
    html`<body class="app"><a class="skip button" href="#main">Skip to the content</a>
<div class="side">
<a class="brand" href="${href("/")}">${BRAND}${rt.app.name !== "belay" && html`<span class="soft">${rt.app.name}</span>`}</a>
<nav aria-label="Console">${links}</nav>
<div class="who"><button class="quiet keys" popovertarget="keys">Shortcuts <kbd>?</kbd></button>
<span>${actor.name}${!canOperate && html` <span class="soft">read only</span>`}</span>
${postButton(href("/logout"), "Sign out", "quiet")}</div>
</div>
<div class="page"><p id="stale" class="note warn" role="status" hidden></p>${notice(look)}
<main id="main" tabindex="-1" ${live !== undefined && html`data-live="${shortDigest(live)}"`}>${body}</main></div>
${shortcuts()}</body>`,
  );
}

function notice({ query: { did, run = "" }, href }: Look): Html | undefined {
  const text = noticeFor(did);
  if (!text) return undefined;
  return html`<p class="note good" role="status">${text} ${isRunId(run) && html`<a href="${href(`/runs/${run}`)}">See that run</a>`}</p>`;
}

function shortcuts(): Html {
  const keys = (...each: string[]): Html => html`${each.map((key) => html`<kbd>${key}</kbd> `)}`;
  return html`<div id="keys" class="card" popover><header><h2>Shortcuts</h2></header>${facts({
    ...Object.fromEntries(SECTIONS.map(([name, , key]) => [name, keys("g", key)])),
    "Next, previous": keys("j", "k"),
    Open: keys("Enter"),
    Search: keys("/"),
  })}</div>`;
}

const ERROR_TITLES: Record<number, string> = {
  400: "That does not fit",
  403: "Not allowed",
  404: "Not found",
};

export function errorScreen(href: Look["href"], refusal?: { status: number; message: string }): Screen {
  const { status = 500, message = "The app failed on this page. Its log has the cause." } = refusal ?? {};
  const title = ERROR_TITLES[status] ?? "That did not work";
  const body = html`<div class="card empty"><h1>${title}</h1><p class="soft">${clip(message, 1000)}</p>${linkButton(href("/"), "Go to the inbox")}</div>`;
  return { title, status, body };
}
