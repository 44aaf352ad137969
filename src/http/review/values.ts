import { html } from "hono/html";
import { utcTime } from "../../approvals/wording.ts";
import { visible } from "../../util/text.ts";
import type { Html } from "../page.ts";

export const showJson = (value: unknown, indent = 0): string => visible(JSON.stringify(value, null, indent));

/** Text that a page shows, and a form sends back, just as it is. */
export const isPlainText = (value: unknown): value is string =>
  typeof value === "string" && value.isWellFormed() && visible(value) === value;

export const time = (iso: string): Html => html`<time datetime="${iso}">${utcTime(iso)}</time>`;

/** Prose from a model or a tool, set off from the page's own words. */
export const quote = (text: string): Html =>
  html`<blockquote>${visible(text.replaceAll("\r\n", "\n"))}</blockquote>`;

export const section = (heading: string, body: Html | "" | false | undefined): Html | undefined =>
  body ? html`<h2>${heading}</h2>${body}` : undefined;

/** As JSON, except for a letter or a script, which is hard to check as one line. */
export const showValue = (value: unknown): string =>
  isPlainText(value) && value.includes("\n") ? `"${value}"` : showJson(value, 2);

/** Every name and value, in full. */
export function valueList(values: unknown): Html {
  const entries = Object.entries(Object(values));
  if (entries.length === 0) return html`<p>No arguments.</p>`;
  return html`<dl>${entries.map(([name, value]) => html`<div><dt>${visible(name)}</dt><dd>${showValue(value)}</dd></div>`)}</dl>`;
}

/** The focus brings it into view and has it read out, without a script. */
export const problemNote = (problem: string | undefined): Html | undefined =>
  problem ? html`<p role="alert" tabindex="-1" autofocus>${visible(problem)}</p>` : undefined;
