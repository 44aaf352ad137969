import { html } from "hono/html";
import type { Html } from "../http/page.ts";

export interface Column {
  day: string;
  /** Null if it is unknown, which is drawn as such and never as nothing. */
  value: number | null;
  /** A whole that the value is a part of, drawn behind it. */
  whole?: number;
  label: string;
}

const [TOP, BASE] = [18, 122];

/** The least of 2, 4, 6, 8, 10, 20 and so on units that holds `most`, so that its half is round too. */
function ceilingOf(most: number, units: number[]): number {
  const unit = units.findLast((each) => each <= most);
  const amount = unit ? Math.max(most / unit, 2) : most;
  const magnitude = 10 ** Math.floor(Math.log10(amount));
  return ([1, 2, 4, 6, 8, 10].find((step) => step * magnitude >= amount) ?? 10) * magnitude * (unit ?? 1);
}

const dayName = (day = ""): string =>
  new Date(day).toLocaleDateString("en-US", { month: "short", day: "numeric", timeZone: "UTC" });

/** Widths are shares and heights are pixels, so it fits any screen and its text keeps its size. */
export function columnChart(
  name: string,
  columns: Column[],
  show: (value: number) => string,
  units: number[],
): Html {
  const most = Math.max(...columns.map(({ value, whole = 0 }) => Math.max(value ?? 0, whole)));
  const ceiling = most > 0 ? ceilingOf(most, units) : 1;
  const slot = 100 / columns.length;
  const rect = (index: number, value: number, look: string): Html => {
    const height = value > 0 ? Math.max(1.5, ((BASE - TOP) * value) / ceiling) : 0;
    return html`<rect class="${look}" x="${((index + 0.14) * slot).toFixed(2)}%" width="${(0.72 * slot).toFixed(2)}%" y="${(BASE - height).toFixed(1)}" height="${height.toFixed(1)}" rx="1.5"/>`;
  };
  const levels = (most > 0 ? [1, 0.5, 0] : [0]).map((share) => ({ share, y: BASE - share * (BASE - TOP) }));
  return html`<div class="chart" role="img" aria-label="${name}, by day. The table below has the figures.">
<svg>${levels.map(({ share, y }) => html`<text x="85%" y="${y + 4}" text-anchor="end">${share > 0 ? show(share * ceiling) : "0"}</text>`)}</svg>
<svg>${levels.map(({ y }) => html`<line x2="100%" y1="${y}" y2="${y}"/>`)}
${columns.map(
  ({ day, value, whole = 0, label }, index) =>
    html`<g><title>${dayName(day)}: ${label}</title>${rect(index, ceiling, value === null ? "unknown" : "hover")}${whole > 0 && rect(index, whole, "whole")}${value !== null && rect(index, value, "value")}</g>`,
)}
<text y="${BASE + 18}">${dayName(columns[0]?.day)}</text>
<text x="100%" y="${BASE + 18}" text-anchor="end">${dayName(columns.at(-1)?.day)}</text></svg></div>`;
}
