import { html } from "hono/html";
import type { CaseRecord } from "../../context/case-record.ts";
import type { Html } from "../../http/page.ts";
import { stopwatch } from "../../http/review/stopwatch.ts";
import { problemNote } from "../../http/review/values.ts";
import type { RunView } from "../../records/view.ts";
import { count, lasting, money } from "../format.ts";
import { isRefusal, type Look, type Screen } from "../look.ts";
import { badge, bar, clip, heading, linkButton, type Piece, postButton, when } from "../parts.ts";
import { recordCard, relatedCard, reportCard } from "./report.ts";
import { timeline } from "./timeline.ts";

const NEEDS_SHOWN = 8;

export async function runPage(look: Look): Promise<Screen> {
  const { api, id, href, query } = look;
  // The run first: if it has ended, then the rest is whole, and the page can stop refreshing.
  const run = await api("GET /runs/:id", { id });
  const [outline, record, agents] = await Promise.all([
    api("GET /runs/:id/outline", {
      id,
      query: {
        under: query.under,
        only: query.only ? "problems" : undefined,
        page: Number.parseInt(query.page?.slice(0, 9) ?? "", 10) || undefined,
      },
    }),
    api("GET /runs/:id/record", { id }),
    api("GET /agents"),
  ]);
  const isOpen = !run.endedAt;
  const canTeach = look.canOperate && (await hasCorrection(look, run, record));
  const { workflow: isWorkflow, models, spans } = outline.whole;
  const agent = agents.items.find(({ name }) => name === run.agent);
  // A workflow's model calls are its children's.
  const isScripted = isWorkflow ? agent?.model === "scripted" : models.includes("scripted");
  const title = html`<a href="${href(`/agents/${run.agent}`)}">${run.agent}</a> ${badge(run.status)}
${isWorkflow && badge("workflow")} ${isScripted && badge("scripted model")} ${isOpen && html`<span class="live">Live</span>`}`;
  return {
    title: `${run.agent}: ${run.status}`,
    section: "Runs",
    live: isOpen ? [run.status, run.usage, spans] : undefined,
    body: html`${heading(title, origin(look, run), [canTeach && linkButton(href(`/runs/${id}/lesson`), "Propose a lesson"), controls(look, run)])}${problemNote(look.problem)}
${run.paused && html`<p class="note warn" id="paused">${run.paused.agent} is paused, so this run takes no further step.</p>`}
${needs(look, run)}${verdict(look, run)}${budget(run, isWorkflow)}
<div class="columns run" id="run"><div class="second">${reportCard(run)}${relatedCard(look, run, record.artifacts)}</div>
<div>${timeline(look, outline, isOpen)}${look.canOperate && (isOpen ? !isWorkflow : look.form.text) && messageForm(look)}${recordCard(run, record)}</div></div>`,
  };
}

/** Asking reads the whole trace, so it is spared where nobody has decided anything. */
async function hasCorrection(
  { api, id }: Look,
  { acceptance }: RunView,
  { decisions }: CaseRecord,
): Promise<boolean> {
  if (decisions.length === 0 && acceptance?.status !== "rejected") return false;
  try {
    return (await api("GET /runs/:id/lesson-suggestions", { id })).items.length > 0;
  } catch (error) {
    // A deploy may have removed the agent, and its runs must still open.
    if (isRefusal(error) && error.status === 404) return false;
    throw error;
  }
}

function origin(look: Look, { id, trigger, createdAt, endedAt }: RunView): Html {
  const by =
    trigger.kind === "parent"
      ? html`<a href="${look.href(`/runs/${trigger.runId}`)}">its parent run</a>`
      : trigger.kind === "api"
        ? trigger.by
        : `the ${trigger.kind === "cron" ? "schedule" : trigger.kind} ${trigger.name}`;
  const took = endedAt && ` · took ${lasting(Date.parse(endedAt) - Date.parse(createdAt))}`;
  return html`Started ${when(look, createdAt)} by ${by}${took} · <code>${id}</code>`;
}

function controls({ href, canOperate }: Look, { id, status, endedAt, trigger }: RunView): Piece {
  const to = (action: string): string => href(`/runs/${id}/${action}`);
  const isOwnJob = canOperate && trigger.kind !== "parent";
  return [
    html`<a class="button" href="${href(`/v1/runs/${id}/trace`)}" download="${id}.jsonl">Trace</a>`,
    canOperate && !endedAt && linkButton(to("cancel"), "Cancel"),
    isOwnJob && endedAt && linkButton(to("erase"), "Erase"),
    isOwnJob &&
      (status === "failed" || status === "stopped") &&
      linkButton(to("continue"), "Continue", "primary"),
  ];
}

function needs(
  look: Look,
  { id, report: { needsYou }, waiting, endedAt, dismissed, trigger }: RunView,
): Piece {
  if (needsYou.length === 0)
    return (
      waiting &&
      html`<p class="note plain" id="waiting">${clip(waiting.reason, 1000)} <span class="soft">The wait ends ${when(look, waiting.until)} at the latest.</span></p>`
    );
  const canDismiss = look.canOperate && endedAt && !dismissed && trigger.kind !== "parent";
  return html`<section class="note needs ${dismissed ? "plain" : "warn"}" id="needs"><h2>${dismissed ? "Dismissed" : "Needs you"}</h2>
<ul>${needsYou
    .slice(0, NEEDS_SHOWN)
    .map(
      ({ message, approvalId }) =>
        html`<li><span>${clip(message, 1000)}</span>${approvalId && linkButton(look.href(`/approvals/${approvalId}`), "Review", "primary")}</li>`,
    )}${needsYou.length > NEEDS_SHOWN && html`<li>And ${count(needsYou.length - NEEDS_SHOWN)} more, which the timeline has.</li>`}</ul>
${canDismiss && postButton(look.href(`/runs/${id}/dismiss`), "Dismiss")}</section>`;
}

function verdict(look: Look, { id, acceptance, endedAt, trigger, report }: RunView): Piece {
  if (!endedAt || trigger.kind === "parent") return undefined;
  const { status, by, at, note } = acceptance ?? {};
  const words = {
    accepted: by
      ? `By ${by}`
      : report.checks.length > 0
        ? "Its checks passed"
        : "It succeeded, and has no checks",
    rejected: `By ${by}`,
    pending: "This job waits for a person's word",
  };
  const button = (accepted: boolean, label: string): Html =>
    html`<button name="accepted" value="${String(accepted)}" class="${accepted && status === "pending" && "primary"}">${label}</button>`;
  // A textarea, since Enter in a field would press the first button.
  const form = html`<form method="post" action="${look.href(`/runs/${id}/acceptance`)}">${stopwatch(look.rt.now(), look.form)}
${status === "pending" && html`<input type="hidden" name="onward" value="1">`}
<textarea name="note" rows="1" maxlength="4000" aria-label="Note" placeholder="Add a note">${look.form.note}</textarea>
${!(by && status === "accepted") && button(true, status === "accepted" ? "Confirm" : "Accept")}${status !== "rejected" && button(false, "Reject")}</form>`;
  return html`<section class="card verdict" id="verdict"><div>${badge(status ?? "not accepted")}
<span>${status ? words[status] : "It did not succeed"} ${at && html`<span class="soft">${when(look, at)}</span>`}${note && html`<q>${clip(note, 4000)}</q>`}</span></div>${look.canOperate && form}</section>`;
}

/** A workflow's limits, but for money, are each item's, so its sums have none. */
function budget({ usage, budget }: RunView, isWorkflow: boolean): Html {
  function meter(
    name: string,
    used: number | null,
    limit: number | undefined,
    show: (amount: number) => string,
    sign = "",
  ): Html {
    if (used === null)
      return html`<div class="tile"><h2>${name}</h2><strong>unknown</strong><p class="soft">The model has no known price</p></div>`;
    const left =
      limit !== undefined &&
      html`<p class="soft">${show(Math.max(0, limit - used))} left of ${show(limit)}</p>${bar(0, used / (limit || 1), used >= 0.9 * limit ? "bad" : "tool")}`;
    return html`<div class="tile"><h2>${name}</h2><strong>${sign}${show(used)}</strong>${left}</div>`;
  }
  const limits: Partial<RunView["budget"]> = isWorkflow ? {} : budget;
  return html`<section class="card meters" id="budget" aria-label="Budget">
${meter("Spend", usage.usd, budget.usd, money, usage.estimated ? "≤ " : "")}${meter("Turns", usage.turns, limits.turns, count)}
${meter("Tool calls", usage.toolCalls, limits.toolCalls, count)}${meter("Work time", usage.workMs, limits.time, lasting)}</section>`;
}

const messageForm = ({ href, id, form }: Look): Html =>
  html`<form class="card message" id="message" method="post" action="${href(`/runs/${id}/messages`)}">
<textarea name="text" rows="1" required aria-label="Message" placeholder="Tell the agent what has changed">${form.text}</textarea><button>Send</button></form>`;
