import type { Question } from "../../approvals/ask-person.ts";
import type { ApprovalView, RowView } from "../../approvals/view.ts";
import { describeBudget, describeRow, titleOf, titleOfRun, utcTime } from "../../approvals/wording.ts";
import { formatUsd } from "../../budget/money.ts";
import { runPageUrl } from "../../console/address.ts";
import { outputText, type RunView } from "../../records/view.ts";
import { shorten } from "../../util/text.ts";
import type { Outgoing } from "../channel.ts";
import { listed, listedTallies, listedWrites, readable } from "../outline.ts";
import type { Letter, Quote } from "./letter.ts";

// Nothing here changes while a notice is being retried, such as votes or the time left.
// A changed mail is a new one to Resend, and could arrive twice.

/** Keeps mail clients from folding mails about different things into one conversation. */
const tagged = (subject: string, id: string): string => `${subject} [${id.slice(-8)}]`;

const entriesOf = (value: unknown): string =>
  Object.entries(Object(value))
    .map(([name, each]) => `${JSON.stringify(name).slice(1, -1)}: ${JSON.stringify(each, null, 2)}`)
    .join("\n");

export function approvalLetter(
  { review, occasion }: Extract<Outgoing, { kind: "approval" }>,
  link: string,
  publicUrl: string,
): Letter {
  const { approval, why } = review;
  const { agent, kind, tool, rows } = approval;
  const title = titleOf(approval, occasion);
  const asker = `The ${approval.workflow ? "workflow" : "agent"} ${agent}`;
  const request = {
    action: rows
      ? `${asker} wants to make ${rows.length} calls to ${tool}, and needs your approval. The page shows them all, and you can leave any out.`
      : `${asker} wants to run ${tool}, and needs your approval.`,
    outcome: `${asker} called ${tool}, and can't tell whether it went through. Please find out.`,
    question: `${asker} is waiting for your answer.`,
    budget: `${asker} has reached a limit, and asks for more.`,
  }[kind];
  const since = {
    new: "",
    reminder: " This is still open.",
    escalation: " It has come to you because it was not decided in time.",
  }[occasion];
  return {
    subject: tagged(title, approval.id),
    title,
    lead: `${request}${since}`,
    button: { label: kind === "question" ? "Answer" : "Review and decide", url: link },
    quotes: [
      ...subjectOf(approval),
      { heading: "Context", text: entriesOf(approval.context), exact: true },
      { heading: "The agent says", text: why },
    ],
    footer: `The link is yours alone, and works until ${utcTime(approval.expiresAt)}. Opening it decides nothing, and neither does a reply. Quoted text comes from the agent or its sources.`,
    more: {
      label: "The whole run, if you can sign in to the console",
      url: runPageUrl(publicUrl, approval.runId),
    },
  };
}

function subjectOf(approval: ApprovalView): Quote[] {
  if (approval.rows) return [firstRows(approval.rows)];
  if (approval.kind === "budget") return [{ heading: "The request", text: describeBudget(approval) }];
  if (approval.kind === "question") {
    const { question, choices } = approval.input as Question;
    return [
      { heading: "The question", text: question },
      { heading: "Suggested answers", text: choices?.map((choice) => `- ${choice}`).join("\n") },
    ];
  }
  return [
    { heading: "In short", text: approval.preview?.summary },
    { heading: "Arguments", text: entriesOf(approval.input), exact: true },
    { heading: "Which the tool receives as", text: entriesOf(approval.transformed), exact: true },
    { heading: "Why the outcome is not known", text: approval.unknown?.cause },
  ];
}

const FIRST_ROWS = { count: 5, chars: 1000 };

function firstRows(rows: RowView[]): Quote {
  const { count, chars } = FIRST_ROWS;
  return {
    heading: rows.length > count ? `The first ${count} of ${rows.length} calls` : "The calls",
    text: rows
      .slice(0, count)
      .map((row) => shorten(describeRow(row), chars))
      .join("\n\n"),
    exact: true,
  };
}

const MAX_CALL_CHARS = 300;

export function reportLetter(run: RunView): Letter {
  const { done, uncertain, needsYou } = run.report;
  const { usd, turns, toolCalls } = run.usage;
  const title = titleOfRun(run);
  const call = ({ tool, input }: { tool: string; input: unknown }, outcome: string): string =>
    `${tool} ${shorten(JSON.stringify(input), MAX_CALL_CHARS)}\n  ${shorten(outcome, MAX_CALL_CHARS)}`;
  const needs = needsYou.map(({ message }) => message).filter((message) => message !== run.reason);
  return {
    subject: tagged(title, run.id),
    title,
    lead: `Writes done: ${done.length}.${uncertain.length > 0 ? ` Uncertain: ${uncertain.length}.` : ""} ${run.report.checked}`,
    quotes: [
      { heading: "Why", text: run.reason },
      { heading: "Items", text: listedTallies(run.report).join("\n") },
      { heading: "Needs you", text: listed(needs, (message) => message).join("\n") },
      {
        heading: "May have happened",
        text: listed(uncertain, (each) => call(each, each.cause)).join("\n"),
        exact: true,
      },
      { heading: "The agent says", text: outputText(run) },
      {
        heading: "Done",
        text: listedWrites(done, (each) => call(each, readable(each.evidence))).join("\n"),
        exact: true,
      },
    ],
    footer: `Turns: ${turns}. Tool calls: ${toolCalls}. Cost: ${usd === null ? "unknown" : formatUsd(usd)}. (${run.id})`,
  };
}

export function alertLetter(appName: string, { id, text }: Extract<Outgoing, { kind: "alert" }>): Letter {
  const title = `Alert from ${appName}`;
  return {
    subject: tagged(title, id),
    title,
    lead: "Something needs the operator's attention.",
    quotes: [{ heading: "What happened", text }],
    footer: "You get this because your address is the app's alerts.email.",
  };
}

export interface CodeMail {
  approval: ApprovalView;
  /** The label of the button that was pressed. */
  choice: string;
  code: string;
  /** Also on the page, to tell this mail from one that a scanner set off. */
  reference: string;
  minutes: number;
}

export function codeLetter({ approval, choice, code, reference, minutes }: CodeMail): Letter {
  return {
    // Without the code, since mail servers log subjects.
    subject: `Your code for request ${reference}`,
    title: `Your code for request ${reference}`,
    lead: `Someone opened your link to “${titleOf(approval)}” and pressed “${choice}”. If that was you, enter this code on that page.`,
    code,
    quotes: [],
    footer: `It works once, for ${minutes} minutes. Never pass it on. If it was not you, it may have been a mail scanner: nothing is decided without the code, and you can ignore this.`,
  };
}
