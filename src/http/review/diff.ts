import { diffLines } from "diff";
import { html } from "hono/html";
import { visible } from "../../util/text.ts";
import type { Html } from "../page.ts";
import { quote, section } from "./values.ts";

/** A diff costs up to its lines times its edits. A timeout can't bound that: a Worker's clock stands still. */
const MAX_STEPS = 10_000_000;
const MAX_EDITS = 1000;
const CONTEXT_LINES = 3;

const linesOf = (text: string): string[] => visible(text).replace(/\n$/, "").split("\n");

/** The change line by line or, where that would take too long, both texts whole. A page's `diffs` share the time. */
export function showDiff(before: string, after: string, diffs = 1): Html {
  if (before === after) return html`<p>Nothing changes.</p>`;
  const lineCount = `${before}\n${after}`.split("\n").length;
  const maxEditLength = Math.floor(Math.min(MAX_EDITS / Math.sqrt(diffs), MAX_STEPS / diffs / lineCount));
  const changes = diffLines(before, after, { maxEditLength });
  if (!changes) {
    return html`<p class="soft">There are too many changes to mark, so here are both versions.</p>
${section("Before", quote(before))}${section("After", quote(after))}`;
  }
  const endingDiffers = before && after && before.endsWith("\n") !== after.endsWith("\n");
  return html`<div class="diff">${changes.map(({ added, removed, value }) => {
    if (added) return linesOf(value).map((line) => html`<ins>${line}</ins>`);
    if (removed) return linesOf(value).map((line) => html`<del>${line}</del>`);
    return unchanged(linesOf(value));
  })}</div>
${endingDiffers && html`<p class="soft">The line break at the end is ${after.endsWith("\n") ? "added" : "removed"}.</p>`}`;
}

function unchanged(lines: string[]): Html {
  const block = (part: string[]): Html => html`<div>${part.join("\n")}\n</div>`;
  const middle = lines.slice(CONTEXT_LINES, -CONTEXT_LINES);
  if (middle.length <= CONTEXT_LINES) return block(lines);
  return html`${block(lines.slice(0, CONTEXT_LINES))}<details><summary>${middle.length} unchanged lines</summary>${block(middle)}</details>${block(lines.slice(-CONTEXT_LINES))}`;
}
