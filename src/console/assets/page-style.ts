import { REVIEW_STYLE } from "../../http/page.ts";

/** Lists, the run's page, charts and reviews. */
export const PAGE_STYLE = `
.rows { container-type: inline-size; }
.rows li { position: relative; display: flex; align-items: center; gap: .25rem 1rem; padding: .6rem 1rem; }
.rows li + li, .pager, .part + .part, .facts + .facts { border-top: 1px solid var(--line); }
.rows li:has(a:hover, a:focus-visible), .span > summary:hover { background: color-mix(in srgb, var(--focus) 5%, transparent); }
.rows .lead { flex: none; width: 5.4rem; }
.what { flex: 1; min-width: 0; }
.what > * { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.what a { color: inherit; font-weight: 600; text-decoration: none; outline: none; }
.what a::after { position: absolute; inset: 0; border-radius: 8px; content: ""; }
.what a:focus-visible::after { outline: 2px solid var(--focus); outline-offset: -2px; }
.what a .soft { margin-left: .3rem; }
.what p, .end { color: var(--soft); font-size: .8rem; }
.end { display: flex; gap: .75rem; white-space: nowrap; text-align: right; }
.end > span { min-width: 4.2rem; }
.end strong { color: var(--ink); }
@container (max-width: 32rem) {
  .rows li { flex-wrap: wrap; justify-content: space-between; }
  .what { flex-basis: 100%; order: 1; }
  .what > * { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; white-space: normal; }
  .end { flex-wrap: wrap; gap: 0 .6rem; white-space: normal; }
  .end > span { min-width: 0; } }
.pager { display: flex; flex-wrap: wrap; justify-content: end; gap: .25rem 1rem; padding: .6rem 1rem; }
.pager span { margin-right: auto; }
.filters { display: flex; flex-wrap: wrap; gap: .5rem; margin-bottom: 1rem; }
.filters > * { flex: 1 1 auto; }
.filters [type=search] { flex-basis: 100%; }
.filters label { display: flex; align-items: center; gap: .5rem; color: var(--soft); white-space: nowrap; }
.filters label input { flex: 1; }
.heading .filters { margin: 0; }
.facts { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr); gap: .3rem 1rem; align-items: baseline; }
.facts > div { display: contents; }
.facts dt { color: var(--soft); }
.facts dd p + p { margin-top: .3rem; }
.card > .facts, .part { padding: .75rem 1rem; }
#triggers dt::first-letter { text-transform: uppercase; }
.part { display: grid; grid-template-columns: minmax(0, 1fr); gap: .4rem; font-size: .83rem; }
.part li { display: flex; gap: .5rem; }
.part li + li { margin-top: .45rem; }
.part summary { margin-bottom: .4rem; color: var(--focus); }
.part li > div { flex: 1; min-width: 0; }
.part li > .icon { margin-top: 2px; }
.part li > a { margin-right: auto; }
.part li pre { margin: .25rem 0; font-size: .72rem; }
.prose, .part dd { max-height: 24rem; overflow: auto; white-space: pre-wrap; }
.lesson { border-bottom: 1px solid var(--line); font-size: 1.05rem; white-space: pre-wrap; }
.columns > div { min-width: 0; }
@media (min-width: 72rem) { .columns { display: grid; grid-template-columns: 1fr 21rem; gap: 1rem; align-items: start; } .second { order: 1; } }
.live { color: var(--soft); font-size: .75rem; font-weight: 400; letter-spacing: 0; }
.live::before { display: inline-block; width: 7px; height: 7px; margin: 0 .35rem; border-radius: 50%; background: var(--go); content: ""; }
.needs, .needs li, .verdict, .verdict > *, .message { display: flex; flex-wrap: wrap; align-items: center; gap: .5rem .75rem; }
.needs h2 { color: var(--tone); }
.needs ul { display: grid; flex: 1 1 16rem; gap: .4rem; }
.needs li span, .verdict > div > span:last-child { flex: 1 1 10rem; }
.verdict, .message { padding: .6rem 1rem; }
.verdict > * { flex: 1 1 20rem; }
.verdict form { gap: .5rem; }
.verdict q { display: block; color: var(--soft); }
.verdict textarea, .message textarea { flex: 1 1 0; resize: none; }
.meters { display: grid; grid-template-columns: 1fr 1fr; }
.tile { padding: .8rem 1rem; }
.tile h2 { color: var(--soft); font-size: .8rem; font-weight: 600; }
.tile > strong { font-size: 1.4rem; letter-spacing: -.02em; }
.tile p { font-size: .78rem; }
.bar { display: block; width: 100%; height: 8px; fill: var(--tone); }
.tile .bar { height: 4px; margin-top: .45rem; border-radius: 2px; background: var(--line); }
@media (min-width: 40rem) { .meters { grid-template-columns: repeat(4, 1fr); } .meters .tile + .tile { border-left: 1px solid var(--line); } }
#timeline { container-type: inline-size; }
.legend, .span > summary { display: grid; grid-template-columns: minmax(0, 1fr) 23cqw 3.2rem 3.8rem; align-items: center; gap: .2rem .6rem; padding: .5rem 1rem; }
.legend { padding-block: .35rem; color: var(--soft); font-size: .72rem; }
.legend :nth-child(2) { grid-column: span 2; }
.legend :last-child, .number { text-align: right; }
.span, .folded { border-top: 1px solid var(--line); }
.span > summary { outline-offset: -2px; font-size: .83rem; }
.name { display: flex; align-items: center; gap: .45rem; overflow: hidden; white-space: nowrap; }
.name > :is(strong, .soft) { overflow: hidden; text-overflow: ellipsis; }
.name > .soft { flex: 1 1 0; }
.tag { padding: 0 .3rem; border: 1px solid var(--edge); border-radius: 4px; color: var(--soft); font-size: .68rem; }
.number { color: var(--soft); font-size: .76rem; line-height: 1.2; white-space: nowrap; }
.cost .bar { height: 3px; margin-top: 1px; scale: -1 1; }
.under { margin-left: 1.45rem; border-left: 1px solid var(--line); }
.folded { padding: .5rem 1rem; }
.inside { display: grid; grid-template-columns: minmax(0, 1fr); gap: .35rem; padding: .1rem 1rem .8rem 2.45rem; font-size: .8rem; }
.inside .facts { gap: .1rem 1rem; }
@container (max-width: 30rem) {
  .legend { display: none; }
  .span > summary { grid-template-columns: minmax(0, 1fr) 3.2rem 3.8rem; }
  .name { grid-column: 1 / -1; }
  .under { margin-left: .75rem; }
  .inside { padding-left: 1rem; } }
.amounts { display: grid; grid-template-columns: repeat(auto-fit, minmax(7rem, 1fr)); gap: .5rem; margin-top: .4rem; }
.amounts input { width: 100%; }
.choice { display: flex; align-items: baseline; gap: .5rem; padding: .3rem 0; }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 19rem), 1fr)); gap: 0 1rem; }
@media (min-width: 90rem) { .charts { grid-template-columns: repeat(3, 1fr); } }
.chart { --tone: var(--focus); display: grid; grid-template-columns: 2.9rem minmax(0, 1fr); }
#accepted .chart { --tone: var(--go); } #exceptions .chart { --tone: var(--amber); } :is(#cost, #spend) .chart { --tone: var(--violet); }
.chart svg { width: 100%; height: 144px; overflow: visible; fill: var(--soft); font-size: .68rem; }
.chart line { stroke: var(--line); }
.chart .value { fill: var(--tone); }
.chart .whole { fill: var(--edge); }
.chart .hover { fill: transparent; }
.chart g:hover .hover { fill: var(--line); }
.chart .unknown { fill: transparent; stroke: var(--soft); stroke-dasharray: 2 3; }
.scroll { overflow-x: auto; }
.figures { width: 100%; border-collapse: collapse; white-space: nowrap; }
.figures :is(th, td) { padding: .5rem 1rem; text-align: right; }
.figures :is(th, td):first-child { text-align: left; }
.figures thead th { color: var(--soft); font-size: .76rem; }
.figures tbody tr { border-top: 1px solid var(--line); }
/* The second half of a double click must not decide the next item. */
@keyframes settle { from, to { pointer-events: none; } }
.review .choices, .verdict form { animation: settle .6s; }
.review { ${REVIEW_STYLE}
  & > :first-child { margin-top: 0; }
  & :is(textarea, select, input), & button:not(.go, .stop) { border-color: var(--edge); }
  & :is(h2, label, legend, summary) { font-size: .9rem; }
  & .soft { font-size: .85rem; } }
`;
