import { html } from "hono/html";
import { countByTool, listedTallies, readable } from "../../channels/outline.ts";
import type { CaseRecord } from "../../context/case-record.ts";
import type { FileInfo } from "../../files/ref.ts";
import type { Html } from "../../http/page.ts";
import type { RunView } from "../../records/view.ts";
import { count, gist, size } from "../format.ts";
import { icon } from "../icons.ts";
import type { Look } from "../look.ts";
import { badge, card, clip, facts, type Piece } from "../parts.ts";

const MAX_CHARS = 4000;
const UNFOLDED = 6;
const MAX_LISTED = 200;

/** A list under a heading, with all but its first few folded. Nothing for an empty one. */
function part<Each>(title: string, all: Each[], draw: (each: Each) => Piece, unfolded = UNFOLDED): Piece {
  const list = (from: number, to: number): Html =>
    html`<ul>${all.slice(from, to).map((each) => html`<li>${draw(each)}</li>`)}</ul>`;
  const rest =
    all.length > unfolded &&
    html`<details><summary>${count(all.length - unfolded)} more</summary>${list(unfolded, MAX_LISTED)}
${all.length > MAX_LISTED && html`<p class="soft">And ${count(all.length - MAX_LISTED)} more, which the trace has.</p>`}</details>`;
  return all.length > 0 && html`<div class="part"><h3>${title}</h3>${list(0, unfolded)}${rest}</div>`;
}

const prose = (text: string): Html => html`<p class="prose">${clip(text, MAX_CHARS)}</p>`;

function shown(value: unknown): Html {
  if (typeof value === "string") return prose(value);
  if (typeof value !== "object" || Array.isArray(value))
    return html`<pre>${clip(JSON.stringify(value, null, 2), MAX_CHARS)}</pre>`;
  const text = (each: unknown): string =>
    clip(typeof each === "string" && each ? each : JSON.stringify(each), MAX_CHARS);
  return facts(Object.fromEntries(Object.entries(value ?? {}).map(([name, each]) => [name, text(each)])));
}

const call = ({ tool, input }: { tool: string; input: unknown }): Html =>
  html`<strong>${tool}</strong> <span class="soft">${clip(gist(JSON.stringify(input ?? {})), 100)}</span>`;

export function reportCard({ output, report, endedAt }: RunView): Html {
  const { done, uncertain, proposed, checks, checked } = report;
  const marks = { passed: icon("tick", "good"), failed: icon("cross", "bad"), pending: icon("dot") };
  const isLong = done.length > UNFOLDED;
  return card(
    "report",
    "Report",
    [
      output !== null && html`<div class="part"><h3>Result</h3>${shown(output)}</div>`,
      part("Items", listedTallies(report), (line) => clip(line)),
      part(
        "May have happened",
        uncertain,
        (each) => html`${icon("clock", "warn")}<div>${call(each)}<p>${clip(each.cause, 400)}</p></div>`,
      ),
      part(
        isLong ? `Done: ${countByTool(done)}` : "Done",
        done,
        (
          each,
        ) => html`${icon("tick", "good")}<div>${call(each)}<pre>${clip(readable(each.evidence), 1000)}</pre>
<p class="soft">Confirmed by ${each.confirmedBy}${each.approvedBy.length > 0 && `, approved by ${each.approvedBy.join(" and ")}`}</p></div>`,
        isLong ? 2 : UNFOLDED,
      ),
      done.length + uncertain.length === 0 &&
        html`<p class="part soft">${endedAt ? "It made no writes." : "No writes so far."}</p>`,
      part("Proposed, and not run", proposed, (each) => html`<div>${call(each)}</div>`),
      part(
        "Checks",
        checks,
        ({ name, status, problem }) =>
          html`${marks[status]}<div><span class="unseen">${status}: </span>${name}${problem && html`<p class="bad">${clip(problem, 1000)}</p>`}</div>`,
        checks.length,
      ),
    ],
    checked,
  );
}

export function recordCard({ context, trigger, createdAt }: RunView, record: CaseRecord): Html {
  const asked = ({ tool, outcome = "is open", said }: CaseRecord["decisions"][number]): Html =>
    html`<div><strong>${tool}</strong> ${outcome}${said.map(prose)}</div>`;
  const given = (title: string, value: unknown): Piece =>
    Object.keys(Object(value)).length > 0 &&
    html`<div class="part"><h3>${clip(title)}</h3>${shown(value)}</div>`;
  return html`<details class="card fold" id="record"><summary>Case record</summary>
${given("Request", record.goal)}${given("Context", context)}
${part("Later changes", record.changes, prose)}${part("Decisions", record.decisions, asked)}
${part("Open questions", record.openQuestions, asked)}${part("The model's notes", record.notes, prose)}
${Object.entries(record.shown).map(([name, value]) => html`<div class="part"><h3>${clip(name)}</h3><pre>${clip(JSON.stringify(value, null, 2) ?? "", MAX_CHARS)}</pre></div>`)}
${given("Trigger", { ...trigger, at: createdAt })}</details>`;
}

export function relatedCard({ href, id }: Look, { children }: RunView, files: FileInfo[]): Piece {
  const file = ({ path, bytes }: FileInfo): Html =>
    html`<a href="${href(`/v1/runs/${id}/artifacts/${encodeURIComponent(path)}`)}">${clip(path)}</a><span class="soft">${size(bytes)}</span>`;
  return [
    files.length > 0 &&
      html`<section class="card" id="artifacts">${part("Artifacts", files, file)}</section>`,
    children.length > 0 &&
      html`<section class="card" id="children">${part("Child runs", children, (child) => html`<a href="${href(`/runs/${child.id}`)}">${child.role}</a>${badge(child.status)}`)}</section>`,
  ];
}
