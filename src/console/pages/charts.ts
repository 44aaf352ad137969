import { html } from "hono/html";
import type { Html } from "../../http/page.ts";
import type { Figures } from "../../records/metrics.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../util/duration.ts";
import { columnChart } from "../chart.ts";
import { count, counted, lasting, money } from "../format.ts";
import type { Handler, Look, Screen } from "../look.ts";
import { card, empty, heading, select, table } from "../parts.ts";

interface Measure {
  id: string;
  name: string;
  /** Null if it is unknown, and nothing if there is none. */
  of(figures: Figures): number | null | undefined;
  whole?(figures: Figures): number;
  show(value: number): string;
  /** What its axis is counted in. */
  units: number[];
  remark(total: Figures): string;
}

const COUNT = { show: count, units: [1] };
const TIME = { show: (ms: number) => lasting(ms), units: [SECOND, MINUTE, HOUR, DAY] };
const MONEY = { show: money, units: [] };
const PERIODS = [7, 30, 90];

const MEASURES: Measure[] = [
  {
    ...COUNT,
    id: "accepted",
    name: "Accepted jobs",
    of: ({ accepted }) => accepted,
    whole: ({ jobs }) => jobs,
    remark: ({ jobs }) => `of ${count(jobs)} that ended`,
  },
  {
    ...COUNT,
    id: "exceptions",
    name: "Exceptions",
    of: ({ exceptions }) => exceptions,
    remark: () => "needed a person for more than an approval",
  },
  {
    ...MONEY,
    id: "cost",
    name: "Cost per accepted job",
    of: ({ usdPerAccepted, accepted }) => (accepted > 0 ? usdPerAccepted : undefined),
    remark: ({ reviewUsd }) =>
      reviewUsd === null
        ? "model spend alone: no rate is set for reviews"
        : `with ${money(reviewUsd)} of review time in all`,
  },
  {
    ...TIME,
    id: "reviewing",
    name: "Time reviewing",
    of: ({ reviewMs }) => reviewMs,
    remark: ({ untimedReviews }) =>
      untimedReviews > 0
        ? `assumed for ${counted(untimedReviews, "untimed review")}`
        : "from opening a page to deciding",
  },
  {
    ...TIME,
    id: "waiting",
    name: "Time waiting",
    of: ({ waitMs }) => waitMs,
    remark: () => "with an approval or a question open",
  },
  {
    ...MONEY,
    id: "spend",
    name: "Spend",
    of: ({ usd, unpriced }) => (unpriced > 0 ? null : usd),
    remark: ({ usd, unpriced }) =>
      unpriced > 0
        ? `${counted(unpriced, "job")} with no known price${usd > 0 ? `, and ${money(usd)}` : ""}`
        : "on models",
  },
];

function cell({ of, show }: Measure, figures: Figures): string {
  const value = of(figures);
  return value === undefined ? "–" : value === null ? "unknown" : show(value);
}

const HEADINGS = ["Jobs", ...MEASURES.map(({ name }) => name)];
const cells = (figures: Figures): string[] => [
  count(figures.jobs),
  ...MEASURES.map((each) => cell(each, figures)),
];

function chartCard(measure: Measure, total: Figures, days: (Figures & { day: string })[]): Html {
  const { id, name, of, whole, show, units, remark } = measure;
  const columns = days.map((figures) => ({
    day: figures.day,
    value: of(figures) === null ? null : (of(figures) ?? 0),
    whole: whole?.(figures),
    label: `${cell(measure, figures)}${whole ? ` of ${whole(figures)}` : ""}`,
  }));
  return html`<section class="card tile" id="${id}"><h2>${name}</h2><strong>${cell(measure, total)}</strong>
<p class="soft">${remark(total)}</p>${columnChart(name, columns, show, units)}</section>`;
}

async function chartsPage({ api, href, query }: Look): Promise<Screen> {
  const agent = query.agent || undefined;
  const length = PERIODS.find((each) => String(each) === query.days) ?? 30;
  const names = (await api("GET /agents")).items.map(({ name }) => name);
  const read = (name?: string) => api("GET /metrics", { query: { agent: name, days: length } });
  const compared = agent || names.length < 2 ? [] : names;
  const [{ total, days }, ...each] = await Promise.all([read(agent), ...compared.map(read)]);
  const byAgent = each.map(({ total }, index) => [
    html`<a data-row href="${href("/charts", { agent: names[index], days: length })}">${names[index]}</a>`,
    ...cells(total),
  ]);
  const controls = html`<form class="filters">${select("agent", "Agent", [["", "All agents"], ...names.map((name) => [name])], agent)}
${select(
  "days",
  "Period",
  PERIODS.map((days) => [String(days), `${days} days`]),
  String(length),
)}<button>Show</button></form>`;
  const charts = html`<div class="charts">${MEASURES.map((measure) => chartCard(measure, total, days))}</div>
${byAgent.length > 0 && card("agents", "By agent", table("By agent", ["Agent", ...HEADINGS], byAgent))}
<details class="card fold" id="days"><summary>Each day, as a table</summary>${table(
    "Each day",
    ["Day", ...HEADINGS],
    days.toReversed().map((day) => [day.day, ...cells(day)]),
  )}</details>`;
  return {
    title: "Charts",
    section: "Charts",
    body: html`${heading("Charts", "A job counts on the day that it ends, in UTC", controls)}
${total.jobs > 0 ? charts : html`<div class="card">${empty("No job ended in this period", "The charts fill as runs end.")}</div>`}`,
  };
}

export const chartPages: Record<string, Handler> = { "GET /charts": chartsPage };
