import { html, raw } from "hono/html";

export type Html = ReturnType<typeof html>;

const FRAME_STYLE = `
:root { color-scheme: light dark; --ink: light-dark(#1b2028, #e8ebf0); --soft: light-dark(#566070, #a3adbb);
  --page: light-dark(#f3f5f8, #12151a); --card: light-dark(#fff, #1c2129); --line: light-dark(#d6dbe3, #363e4a);
  --go: light-dark(#14683f, #62cf96); --stop: light-dark(#a92a20, #ff968c); --focus: light-dark(#1558c0, #8ab8ff); }
* { box-sizing: border-box; }
body { margin: 0; padding: clamp(.75rem, 4vw, 3rem) .75rem; background: var(--page); color: var(--ink);
  font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 42rem; margin: auto; padding: clamp(1rem, 4vw, 2rem); background: var(--card);
  border: 1px solid var(--line); border-radius: 12px; overflow-wrap: anywhere; }
`;

/** Of what a review is made of. The console shows reviews too. */
export const REVIEW_STYLE = `
h1 { margin: .25rem 0 .5rem; font-size: 1.5rem; line-height: 1.25; }
h2, label, legend, summary { margin: 1.4rem 0 .4rem; padding: 0; font-size: .95rem; font-weight: 600; }
label { display: block; }
p { margin: .4rem 0; }
.soft, footer { color: var(--soft); font-size: .9rem; font-weight: 400; }
.summary { margin: .75rem 0; font-size: 1.1rem; }
footer { margin-top: 1.5rem; }
:focus-visible { outline: 2px solid var(--focus); outline-offset: 2px; }
code, dd, .code, .diff { font-family: ui-monospace, monospace; font-size: .9em; }
dl { display: grid; grid-template-columns: fit-content(35%) 1fr; margin: 0; border-top: 1px solid var(--line); }
dl > div { display: grid; grid-column: span 2; grid-template-columns: subgrid; align-items: baseline;
  padding: .5rem 0; border-bottom: 1px solid var(--line); }
dt, dd, blockquote, .diff, .option span { margin: 0; white-space: pre-wrap; }
dt { padding-right: 1.25rem; color: var(--soft); }
blockquote { padding-left: .9rem; border-left: 3px solid var(--line); }
ol { margin: 0; padding-left: 1.6rem; }
li blockquote { margin-top: .25rem; font-size: .9rem; }
summary { cursor: pointer; }
.diff { padding: .4rem 0; border: 1px solid var(--line); border-radius: 8px; }
.diff div, ins, del { display: block; padding: 0 .6rem 0 1.6rem; text-decoration: none; }
ins { background: color-mix(in srgb, var(--go) 16%, transparent); }
del { background: color-mix(in srgb, var(--stop) 14%, transparent); }
ins::before, del::before { display: inline-block; width: 1rem; margin-left: -1rem; content: "+"; }
del::before { content: "−"; }
.diff summary { margin: .2rem 0; padding: .2rem .6rem; background: var(--page); color: var(--soft); font: inherit; }
form { margin-top: 1.5rem; border-top: 1px solid var(--line); }
.editor[open] { margin-top: 1.4rem; padding: 0 .9rem .9rem; border-radius: 8px; background: var(--page); }
.editor[open] summary { margin-top: 0; padding-top: .9rem; }
.editor label { margin-top: .9rem; }
textarea, select, input { display: block; width: 100%; padding: .6rem; border: 1px solid var(--soft);
  border-radius: 8px; background: var(--card); color: inherit; font: inherit; }
textarea { min-height: 4.3rem; field-sizing: content; resize: vertical; }
textarea.code { font-size: 1rem; }
.digits { font: 1.5rem ui-monospace, monospace; letter-spacing: .3em; }
fieldset { min-width: 0; margin: 1.4rem 0 0; padding: 0; border: 0; }
.option { display: flex; gap: .7rem; margin: 0 0 .5rem; padding: .65rem .8rem; border: 1px solid var(--line);
  border-radius: 8px; font: inherit; cursor: pointer; }
.option input { flex: none; width: 1.1rem; height: 1.5rem; margin: 0; accent-color: var(--go); }
.option:has(:checked) { border-color: var(--go); }
[role=alert], [role=status], .votes { margin: 1.25rem 0 0; padding: .7rem .9rem; border: 1px solid var(--line);
  border-radius: 8px; outline: none; white-space: pre-wrap; }
[role=alert] { border-color: var(--stop); color: var(--stop); }
.choices { display: flex; flex-wrap: wrap; gap: .75rem; margin-top: 1.25rem; }
.choices + .choices, .choices + p { margin-top: .75rem; }
button { flex: 1 1 8rem; padding: .75rem; border: 1px solid var(--soft); border-radius: 8px; background: none;
  color: inherit; font: inherit; font-weight: 600; cursor: pointer; }
button.go { border-color: var(--go); background: var(--go); color: var(--card); }
button.stop { border-color: var(--stop); color: var(--stop); }
.unseen { position: absolute; width: 1px; height: 1px; padding: 0; border: 0; overflow: hidden; clip-path: inset(50%); }
main:has(table) { max-width: 84rem; }
form:has(table) { counter-reset: ticked; }
form:has(table) > :is(textarea, .choices, p) { max-width: 38rem; }
.tools { align-items: center; margin: .5rem 0 .75rem; }
.tools button { flex: none; padding: .4rem .75rem; }
a { color: var(--focus); }
table { width: 100%; border-collapse: collapse; font-size: .9rem; }
th, td { padding: .5rem .6rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
thead th { position: sticky; top: 0; background: var(--page); }
td code { white-space: pre-wrap; }
td dl { border: 0; }
td dl > div { padding: 0; border: 0; }
td h2 { margin-top: .4rem; }
td blockquote + * { margin-top: .4rem; }
table em { display: block; color: var(--soft); font-weight: 400; }
tbody th { padding: 0; }
th label { display: flex; gap: .6rem; margin: 0; padding: .5rem .6rem; font-size: inherit; cursor: pointer; }
th input { flex: none; width: 1.35rem; height: 1.35rem; margin: 0; accent-color: var(--go); scroll-margin: 5rem 0; }
th input:checked { counter-increment: ticked; }
tbody tr:not(:has(:checked)) { background: var(--page); color: var(--soft); }
th input:not(:checked) + span { color: var(--stop); }
.ticked { margin-top: 1rem; font-weight: 600; }
.ticked::before { content: counter(ticked) " of " attr(data-of) " rows are ticked."; }
@media (min-width: 64rem) {
  td { min-width: 6rem; }
  td.short { min-width: 0; }
  td.short code { white-space: pre; }
  th label { width: max-content; max-width: 13rem; }
  thead th { overflow-wrap: break-word; max-width: 9rem; } }
@media not (min-width: 64rem) {
  table, tbody, tr, tbody th { display: block; border: 0; }
  thead { display: none; }
  tr { padding-bottom: .6rem; border-top: 1px solid var(--line); }
  th label { padding-block: .7rem; }
  td { display: flex; flex-wrap: wrap; gap: 0 .6rem; align-items: baseline; padding-block: .1rem; border: 0; }
  td::before { min-width: 4rem; color: var(--soft); content: attr(data-heading); }
  td > :not(code, em) { width: 100%; }
  td:empty { display: none; } }
@media (max-width: 30rem) { dl, dl > div { display: block; } dt { font-size: .9rem; } }
`;

export function page(title: string, body: Html): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${raw(FRAME_STYLE + REVIEW_STYLE)}</style>
</head>
<body><main>${body}</main></body>
</html>`.toString();
}
