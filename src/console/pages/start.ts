import { html } from "hono/html";
import { fieldInputs, textArea } from "../../http/review/editor.ts";
import { type Field, fieldsOf, readEdit } from "../../http/review/fields.ts";
import { problemNote, showJson } from "../../http/review/values.ts";
import type { AgentView } from "../../operate/agents.ts";
import { bodyJson } from "../../util/body.ts";
import { money } from "../format.ts";
import { after, checkOperates, type Handler, type Look, type Screen, submit } from "../look.ts";
import { heading, linkButton } from "../parts.ts";
import { agentOf } from "./agents.ts";

/** One field holds it all as JSON, if the schema names no parts. */
const contextFields = ({ context }: AgentView): Field[] =>
  fieldsOf(context, {}).map((field) => ({ ...field, required: field.key !== undefined && field.required }));

async function startPage(look: Look): Promise<Screen> {
  checkOperates(look);
  const { form, href } = look;
  const agent = await agentOf(look);
  const { $schema: _dialect, ...schema } = agent.input ?? {};
  const fields = contextFields(agent);
  const title = `Start ${agent.name}`;
  const context = fields[0]?.key
    ? html`<h2>Context <span class="soft">which the model can't change</span></h2>${fieldInputs(fields, form)}`
    : html`<label for="input">Context <span class="soft">JSON, optional</span></label>${textArea("input", form.input ?? "{}", { exact: true })}`;
  return {
    title,
    section: "Agents",
    body: html`<div class="narrow">${heading(title, `It can spend up to ${money(agent.budget.usd)}.${agent.paused ? " It is paused, so the run will wait." : ""}`)}
<form class="card padded" method="post" autocomplete="off">${problemNote(look.problem)}
<input type="hidden" name="once" value="${crypto.randomUUID()}">
<label for="request">${agent.input ? html`Input <span class="soft">JSON</span>` : "What should it do?"}</label>
${textArea("request", form.request, { rows: 4, exact: Boolean(agent.input) })}
${Object.keys(schema).length > 0 && html`<details><summary>The input's schema</summary><pre>${showJson(schema, 2)}</pre></details>`}
${context}
<div class="controls"><button class="primary">Start the run</button>${linkButton(href(`/agents/${agent.name}`), "Back")}</div></form></div>`,
  };
}

async function start(look: Look): Promise<string> {
  const { form } = look;
  const agent = await agentOf(look);
  const text = form.request?.trim() || undefined;
  const { id } = await look.api("POST /runs", {
    body: {
      agent: agent.name,
      input: agent.input && text ? bodyJson(text, "The input") : text,
      context: (readEdit(contextFields(agent), {}, form) ?? {}) as Record<string, unknown>,
    },
    // A double click starts one run.
    headers: { "idempotency-key": encodeURIComponent(form.once ?? "") },
  });
  return after(look, "started", `/runs/${id}`);
}

export const startPages: Record<string, Handler> = {
  "GET /agents/:id/start": startPage,
  "POST /agents/:id/start": submit(startPage, start),
};
