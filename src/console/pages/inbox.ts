import { html } from "hono/html";
import type { Question } from "../../approvals/ask-person.ts";
import type { ApprovalView } from "../../approvals/view.ts";
import { describeBudget, titleOf } from "../../approvals/wording.ts";
import { OPERATOR } from "../../people/identity.ts";
import type { RunRow } from "../../records/row.ts";
import { counted, gist } from "../format.ts";
import type { Handler, Look, Screen } from "../look.ts";
import { badge, card, clip, empty, heading, more, type Row, rows, when } from "../parts.ts";
import { lessonList } from "./lessons.ts";

const LIMIT = 50;
const KINDS = { action: "approval", outcome: "outcome", question: "question", budget: "budget" };

/** The name that the visitor would vote under, if any. It picks what is shown: the API has the rule. */
export function voterOf({ actor, canOperate }: Look, { approvers }: ApprovalView): string | undefined {
  return canOperate ? [actor.name, OPERATOR].find((name) => approvers.includes(name)) : undefined;
}

function isForVisitor(look: Look, approval: ApprovalView): boolean {
  const voter = voterOf(look, approval);
  return voter !== undefined && !approval.votes.includes(voter);
}

/** The path of what to look at after `done`. Its run may not have taken the decision in yet. */
export async function nextItem(look: Look, done: { id: string; runId?: string }): Promise<string> {
  const { approvals, runs } = await look.api("GET /inbox", { query: { limit: LIMIT } });
  const approval = approvals.items.find((each) => each.id !== done.id && isForVisitor(look, each));
  const run = runs.items.find(({ id }) => id !== done.id && id !== done.runId);
  return approval ? `/approvals/${approval.id}` : run ? `/runs/${run.id}` : "/";
}

function subjectOf(approval: ApprovalView): string {
  const { kind, input, preview, rows: table, context } = approval;
  if (kind === "question") return (input as Question).question;
  if (kind === "budget") return describeBudget(approval);
  if (table)
    return table
      .slice(0, 20)
      .map(({ item }) => item)
      .join(", ");
  return (
    preview?.summary ??
    [context, input]
      .map((each) => gist(JSON.stringify(each)))
      .filter(Boolean)
      .join(" · ")
  );
}

const approvalRow = (look: Look, approval: ApprovalView): Row => ({
  id: approval.id,
  href: look.href(`/approvals/${approval.id}`),
  lead: badge(KINDS[approval.kind], approval.kind === "outcome" ? "bad" : "warn"),
  title: html`${titleOf(approval)} <span class="soft">${approval.agent}</span>`,
  text: clip(subjectOf(approval)),
  end: [
    isForVisitor(look, approval) ? html`<strong>For you</strong>` : `For ${approval.approvers.join(", ")}`,
    html`expires ${when(look, approval.expiresAt)}`,
  ],
});

const runRow = (look: Look, run: RunRow): Row => ({
  id: run.id,
  href: look.href(`/runs/${run.id}`),
  lead: run.acceptance === "pending" ? badge("to accept", "busy") : badge(run.status),
  title: html`${clip(gist(run.input) || run.trigger)}`,
  text: clip(run.attention ?? ""),
  end: [run.agent, when(look, run.endedAt ?? run.createdAt)],
});

async function inboxPage(look: Look): Promise<Screen> {
  const inbox = await look.api("GET /inbox", { query: { limit: LIMIT } });
  const { approvals, runs, lessons } = inbox;
  const lists = Object.values(inbox);
  const total = lists.reduce((sum, { items }) => sum + items.length, 0);
  const isCut = lists.some(({ cursor }) => cursor);
  const moreApprovals = approvals.cursor && look.href("/approvals", { cursor: approvals.cursor });
  const moreRuns = runs.cursor && look.href("/runs", { show: "attention", cursor: runs.cursor });
  return {
    title: total > 0 ? `(${total}${isCut ? "+" : ""}) Inbox` : "Inbox",
    section: "Inbox",
    live: lists.map(({ items }) => items.map(({ id }) => id)),
    body: html`${heading("Inbox", total > 0 && `${isCut ? "More than " : ""}${counted(total, "thing")} for a person to look at`)}
${total === 0 && html`<div class="card">${empty("Nothing needs you", "Approvals, questions, failed runs and jobs to accept appear here as they come.")}</div>`}
${approvals.items.length > 0 && card("approvals", "Decisions", [rows(approvals.items.map((each) => approvalRow(look, each))), more(moreApprovals, "More decisions")], "A run waits on each")}
${runs.items.length > 0 && card("runs", "Runs to look at", [rows(runs.items.map((each) => runRow(look, each))), more(moreRuns, "More runs")])}
${lessons.items.length > 0 && card("lessons", "Proposed lessons", [lessonList(look, lessons.items), more(lessons.cursor && look.href("/lessons"), "All lessons")])}`,
  };
}

async function approvalsPage(look: Look): Promise<Screen> {
  const { items, cursor } = await look.api("GET /approvals", { query: { cursor: look.query.cursor } });
  const list =
    items.length > 0
      ? rows(items.map((each) => approvalRow(look, each)))
      : empty("No more decisions", "They have all been made.");
  return {
    title: "Decisions",
    section: "Inbox",
    body: html`${heading("Decisions")}<div class="card">${list}${more(cursor && look.href("/approvals", { cursor }), "Older")}</div>`,
  };
}

export const inboxPages: Record<string, Handler> = { "GET /": inboxPage, "GET /approvals": approvalsPage };
