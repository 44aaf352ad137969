/** Colours, type, controls and the frame around every page. */
export const BASE_STYLE = `
:root { color-scheme: light dark; --ink: light-dark(#171b24, #e9ecf2); --soft: light-dark(#5c6575, #9ba4b4);
  --page: light-dark(#f6f7f9, #0e1015); --card: light-dark(#fff, #171a21); --line: light-dark(#e2e5eb, #2a2f3a);
  --edge: light-dark(#c3c9d4, #434a59); --go: light-dark(#13733f, #5fd096); --stop: light-dark(#b8291f, #ff938a);
  --amber: light-dark(#925600, #f0b95c); --focus: light-dark(#3b52d4, #94a6ff); --violet: light-dark(#7c4ad9, #bfa0ff);
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace; }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere; font-variant-numeric: tabular-nums;
  font: 14px/1.5 -apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif; }
h1, h2, h3, p, ul, dl, dd, pre { margin: 0; padding: 0; }
ul { list-style: none; }
h1 { font-size: 1.45rem; line-height: 1.3; letter-spacing: -.015em; }
h2 { font-size: .9rem; }
h3 { color: var(--soft); font-size: .7rem; letter-spacing: .05em; text-transform: uppercase; }
a { color: var(--focus); text-decoration: none; }
a:hover, p a { text-decoration: underline; }
code, pre, kbd, .code { font-family: var(--mono); font-size: .78rem; }
pre { max-height: 22rem; padding: .4rem .6rem; overflow: auto; border-radius: 6px; background: var(--page); white-space: pre-wrap; }
kbd { padding: 0 .35rem; border: 1px solid var(--edge); border-radius: 4px; }
summary { cursor: pointer; }
:focus-visible { outline: 2px solid var(--focus); outline-offset: 2px; }
main:focus-visible { outline: none; }
.soft { color: var(--soft); font-weight: 400; }
.good { --tone: var(--go); } .bad { --tone: var(--stop); } .warn, .person, .clock { --tone: var(--amber); }
.busy, .tool, .branch { --tone: var(--focus); } .plain, .dot { --tone: var(--soft); } .model { --tone: var(--violet); }
.tick { --tone: var(--go); }
p.bad { color: var(--stop); }
.unseen, .skip:not(:focus) { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.skip:focus { position: fixed; top: .5rem; left: .5rem; z-index: 2; }
.icon { flex: none; width: 16px; height: 16px; fill: none; stroke: var(--tone, currentColor); stroke-width: 1.5;
  stroke-linecap: round; stroke-linejoin: round; }
.badge { display: inline-block; flex: none; padding: 0 .55rem; border-radius: 1rem; color: var(--tone); white-space: nowrap;
  background: color-mix(in srgb, var(--tone) 12%, transparent); font-size: .75rem; font-weight: 600; line-height: 1.35rem; letter-spacing: 0; }
.badge::first-letter { text-transform: uppercase; }
button, .button { display: inline-block; padding: .4rem .85rem; border: 1px solid var(--edge); border-radius: 7px; background: var(--card);
  color: var(--ink); font: inherit; font-weight: 600; cursor: pointer; overflow-wrap: normal; }
button:hover, .button:hover { border-color: var(--soft); text-decoration: none; }
.primary, .danger { border-color: transparent; background: var(--focus); color: var(--card); }
.danger { background: var(--stop); }
.quiet { padding: 0; border: 0; background: none; color: var(--soft); font-weight: 400; white-space: nowrap; }
input, select, textarea { min-width: 0; max-width: 100%; padding: .4rem .6rem; border: 1px solid var(--edge); border-radius: 7px;
  background: var(--card); color: var(--ink); font: inherit; accent-color: var(--focus); }
textarea { field-sizing: content; resize: vertical; }
.controls { display: flex; flex-wrap: wrap; gap: .5rem; }
.card { min-width: 0; margin-bottom: 1rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card); color: inherit;
  box-shadow: 0 1px 2px #0000000a; }
.card > header, .fold > summary { padding: .7rem 1rem; }
.card > header { display: flex; justify-content: space-between; align-items: baseline; gap: 1rem; border-bottom: 1px solid var(--line); }
.card > header .soft { font-size: .8rem; }
.fold > summary { font-size: .9rem; font-weight: 700; }
.fold[open] > summary { border-bottom: 1px solid var(--line); }
.padded { padding: clamp(1rem, 3vw, 1.5rem); }
form.padded { display: grid; grid-template-columns: minmax(0, 1fr); gap: .5rem; }
form.padded > :is(label, h2, fieldset, .controls, button):not(:first-child) { margin-top: .6rem; }
form.padded > label, form.padded legend { font-weight: 600; }
form.padded textarea { min-height: 4.5rem; }
fieldset, legend { min-width: 0; margin: 0; padding: 0; border: 0; }
.note, [role=alert] { margin-bottom: 1rem; padding: .65rem 1rem; border: 1px solid color-mix(in srgb, var(--tone) 32%, transparent);
  border-radius: 10px; background: color-mix(in srgb, var(--tone) 8%, var(--card)); }
[role=alert] { --tone: var(--stop); outline: none; white-space: pre-wrap; }
.empty { display: grid; justify-items: center; gap: .4rem; padding: 3rem 1.25rem; text-align: center; }
.empty strong { font-size: 1rem; }
.empty .button { margin-top: .75rem; }
.brand { display: flex; align-items: center; gap: .55rem; min-width: 0; color: inherit; white-space: nowrap; }
.brand:hover { text-decoration: none; }
.brand strong { font-size: 1.05rem; }
.brand span { overflow: hidden; text-overflow: ellipsis; }
.mark { width: 26px; height: 26px; padding: 4px; border-radius: 7px; background: #3b52d4; stroke: #fff; }
.alone main { max-width: 25rem; margin: 16vh auto 0; padding: 1rem; }
.alone .brand { justify-content: center; margin-bottom: 1.25rem; }
.side { display: flex; flex-wrap: wrap; justify-content: space-between; gap: .5rem; padding: .7rem .75rem .4rem;
  border-bottom: 1px solid var(--line); background: var(--card); }
nav { display: flex; order: 1; width: 100%; justify-content: space-between; overflow-x: auto; }
nav a { display: flex; align-items: center; gap: .6rem; padding: .45rem .4rem; border-radius: 7px; color: var(--soft);
  font-weight: 600; white-space: nowrap; outline-offset: -2px; }
nav a:hover { background: var(--page); text-decoration: none; }
nav a[aria-current] { background: color-mix(in srgb, var(--focus) 11%, transparent); color: var(--focus); }
.who { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem .75rem; font-size: .8rem; }
.page { min-width: 0; max-width: 84rem; width: 100%; margin: 0 auto; padding: 1rem .75rem 3rem; }
.narrow { max-width: 46rem; }
.heading { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: center; gap: .6rem 1rem; margin-bottom: 1.1rem; }
.heading h1 { display: flex; flex-wrap: wrap; align-items: center; gap: .2rem .5rem; }
.heading h1 a { color: inherit; }
.heading p { margin-top: .15rem; }
#keys { width: 17rem; margin: auto; padding: 0; }
#keys::backdrop { background: #0006; }
@media not (min-width: 56rem) { nav .icon, .keys { display: none; } input, select, textarea { font-size: 1rem; } nav a { font-size: .8rem; } }
@media (min-width: 56rem) {
  .app { display: grid; grid-template-columns: 12rem 1fr; background: linear-gradient(to right, var(--card) calc(12rem - 1px), var(--line) 0 12rem, var(--page) 0); }
  .side { position: sticky; top: 0; flex-flow: column; justify-content: start; gap: 1.1rem; height: 100vh; padding: 1.4rem .75rem 1rem; border: 0; background: none; }
  .side .brand, .who, nav a { padding-inline: .6rem; }
  nav { flex-direction: column; order: 0; gap: 2px; }
  .who { justify-content: space-between; margin-top: auto; }
  .keys { width: 100%; text-align: left; }
  .page { padding: 1.4rem 1.75rem 3rem; } }
`;
