import { html } from "hono/html";
import { reviewMs } from "../../run/entry-parts.ts";
import type { Html } from "../page.ts";
import type { Form } from "./fields.ts";

/** Goes in a form, and keeps the time of its first showing while the form is sent back and forth. */
export const stopwatch = (now: number, form: Form = {}): Html =>
  html`<input type="hidden" name="shownAt" value="${form.shownAt ?? now}">`;

/** Nothing if the form has no time that can be right, and the review then counts as untimed. */
export function reviewMsOf(now: number, { shownAt }: Form): number | undefined {
  return shownAt ? reviewMs.safeParse(now - Number(shownAt)).data : undefined;
}
