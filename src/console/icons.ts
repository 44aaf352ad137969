import { html } from "hono/html";
import type { Html } from "../http/page.ts";

/** A figure-eight knot, on a grid of 16. */
export const KNOT = "M8 7.2C4.2 5.2 5.6 1.8 8 1.8s3.8 3.4 0 5.4C3 9.8 4.8 14.2 8 14.2s5-4.4 0-7z";

const PATHS = {
  knot: KNOT,
  Inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14",
  Runs: "M2 4h7M5 8h9M3.5 12h6",
  Agents: "M3 5h10v8H3zM8 5V2.5M6 8.5v1M10 8.5v1",
  Charts: "M3 13V9M8 13V3M13 13V6",
  Lessons: "M3 12.5V4a1.5 1.5 0 011.5-1.5H13V11H4.5a1.5 1.5 0 000 3H13",
  Audit: "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4z",
  model: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14 6.4 9.6 2 8l4.4-1.6z",
  tool: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  person: "M8 8a2.7 2.7 0 100-5.4A2.7 2.7 0 008 8zM3 14c.5-4.5 9.5-4.5 10 0",
  branch: "M4 2v5a3 3 0 003 3h6M10.5 7l3 3-3 3",
  clock: "M8 14A6 6 0 108 2a6 6 0 000 12zM8 5v3l2 1.5",
  tick: "M3 8.5L6.5 12 13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  dot: "M8 10.5a2.5 2.5 0 100-5 2.5 2.5 0 000 5z",
};
export type Icon = keyof typeof PATHS;

export const icon = (name: Icon, look = ""): Html =>
  html`<svg class="icon ${look}" viewBox="0 0 16 16" aria-hidden="true"><path d="${PATHS[name]}"/></svg>`;
