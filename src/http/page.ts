import { html, raw } from "hono/html";

export type Html = ReturnType<typeof html>;

const STYLE = `
:root { color-scheme: light dark; --ink: light-dark(#1b2028, #e8ebf0); --soft: light-dark(#566070, #a3adbb);
  --page: light-dark(#f3f5f8, #12151a); --card: light-dark(#fff, #1c2129); --line: light-dark(#d6dbe3, #363e4a);
  --go: light-dark(#14683f, #62cf96); --stop: light-dark(#a92a20, #ff968c); }
* { box-sizing: border-box; }
body { margin: 0; padding: clamp(.75rem, 4vw, 3rem) .75rem; background: var(--page); color: var(--ink);
  font: 16px/1.5 system-ui, sans-serif; }
main { max-width: 42rem; margin: auto; padding: clamp(1rem, 4vw, 2rem); background: var(--card);
  border: 1px solid var(--line); border-radius: 12px; overflow-wrap: anywhere; }
h1 { margin: .25rem 0 .5rem; font-size: 1.5rem; line-height: 1.25; }
h2, label { display: block; margin: 1.5rem 0 .4rem; font-size: .95rem; font-weight: 600; }
p { margin: .4rem 0; }
.soft, footer { color: var(--soft); font-size: .9rem; }
footer { margin-top: 1.5rem; padding-top: 1rem; border-top: 1px solid var(--line); }
code, dd, .code { font-family: ui-monospace, monospace; font-size: .92em; }
dl { display: grid; grid-template-columns: fit-content(35%) 1fr; margin: 0; border-top: 1px solid var(--line); }
dt, dd { margin: 0; padding: .5rem 1rem .5rem 0; border-bottom: 1px solid var(--line); white-space: pre-wrap; }
dt { color: var(--soft); }
blockquote { margin: 0; padding-left: .9rem; border-left: 3px solid var(--line); white-space: pre-wrap; }
ul { margin: 0; padding-left: 1.2rem; }
details { margin-top: 1rem; }
summary { cursor: pointer; }
textarea { width: 100%; padding: .6rem; border: 1px solid var(--soft); border-radius: 8px; background: none;
  color: inherit; font-family: inherit; font-size: 1rem; }
[role=alert] { margin: 1rem 0; padding: .7rem .9rem; border: 1px solid var(--stop); border-radius: 8px;
  color: var(--stop); white-space: pre-wrap; }
.choices { display: flex; flex-wrap: wrap; gap: .75rem; margin-top: 1.25rem; }
button { flex: 1 1 10rem; padding: .75rem; border: 1px solid var(--stop); border-radius: 8px; background: none;
  color: var(--stop); font: inherit; font-weight: 600; cursor: pointer; }
button.go { border-color: var(--go); background: var(--go); color: var(--card); }
`;

export function page(title: string, body: Html): string {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${raw(STYLE)}</style>
</head>
<body><main>${body}</main></body>
</html>`.toString();
}
