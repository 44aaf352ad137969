import { html } from "hono/html";
import { countByTool } from "../../channels/outline.ts";
import type { Html } from "../../http/page.ts";
import { textArea } from "../../http/review/editor.ts";
import type { Form } from "../../http/review/fields.ts";
import { problemNote, showJson } from "../../http/review/values.ts";
import type { Report } from "../../records/report.ts";
import { after, checkOperates, type Handler, type Look, type Screen, submit } from "../look.ts";
import { clip, heading, linkButton } from "../parts.ts";

const OUTCOME = "outcome-";
const LIMITS = { usd: "USD", turns: "Turns", toolCalls: "Tool calls", minutes: "Minutes" };

function outcomeChoice({ tool, input, operationId, cause }: Report["uncertain"][number], form: Form): Html {
  const name = `${OUTCOME}${operationId}`;
  const option = (value: string, label: string): Html =>
    html`<label class="choice"><input type="radio" name="${name}" value="${value}" required ${form[name] === value && "checked"}>${label}</label>`;
  return html`<fieldset><legend>Did ${tool} happen?</legend><pre>${showJson(input, 2)}</pre>
<p class="soft">${clip(cause, 1000)} Look in the real system, for <code>${operationId}</code> if it keeps operation ids.</p>
${option("happened", "It happened")}${option("not_happened", "It did not, so it may run again")}</fieldset>`;
}

async function continuePage(look: Look): Promise<Screen> {
  checkOperates(look);
  const { form } = look;
  const { id, agent, reason, report } = await look.api("GET /runs/:id", { id: look.id });
  const title = `Continue this run of ${agent}`;
  return {
    title,
    section: "Runs",
    body: html`<div class="narrow">${heading(title, clip(reason ?? "", 1000))}
<form class="card padded" method="post" autocomplete="off">${problemNote(look.problem)}
<p>It goes on from where it ended.${report.done.length > 0 && html` What is done is not done again: <strong>${countByTool(report.done)}</strong>.`}</p>
${report.uncertain.map((write) => outcomeChoice(write, form))}
<fieldset><legend>More budget</legend><p class="soft">Left empty, a stopped run gets as much again of the limit that stopped it.</p>
<div class="amounts">${Object.entries(LIMITS).map(
      ([name, label]) =>
        html`<label>${label}<input type="number" name="${name}" min="0" step="${name === "usd" ? "any" : 1}" value="${form[name]}"></label>`,
    )}</div></fieldset>
<label for="note">Note for the model <span class="soft">optional</span></label>${textArea("note", form.note)}
<div class="controls"><button class="primary">Continue the run</button>${linkButton(look.href(`/runs/${id}`), "Back")}</div></form></div>`,
  };
}

async function goOn(look: Look): Promise<string> {
  const { id, form } = look;
  const amount = (name: keyof typeof LIMITS): number | undefined =>
    form[name] && form[name] !== "0" ? Number(form[name]) : undefined;
  const minutes = amount("minutes");
  const more = {
    usd: amount("usd"),
    turns: amount("turns"),
    toolCalls: amount("toolCalls"),
    time: minutes === undefined ? undefined : `${minutes}m`,
  };
  const outcomes = Object.entries(form).flatMap(([name, value]) =>
    name.startsWith(OUTCOME) ? [[name.slice(OUTCOME.length), value]] : [],
  );
  const hasMore = Object.values(more).some((each) => each !== undefined);
  await look.api("POST /runs/:id/continue", {
    id,
    body: { note: form.note, more: hasMore ? more : undefined, outcomes: Object.fromEntries(outcomes) },
  });
  return after(look, "continued", `/runs/${id}`);
}

export const continuePages: Record<string, Handler> = {
  "GET /runs/:id/continue": continuePage,
  "POST /runs/:id/continue": submit(continuePage, goOn),
};
