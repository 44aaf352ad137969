import { html } from "hono/html";
import { problemNote } from "../../http/review/values.ts";
import { MAX_LESSON_CHARS } from "../../lessons/lesson.ts";
import { after, checkOperates, type Handler, type Look, type Screen, submit } from "../look.ts";
import { clip, empty, heading, select } from "../parts.ts";

async function teachPage(look: Look): Promise<Screen> {
  checkOperates(look);
  const { items } = await look.api("GET /runs/:id/lesson-suggestions", { id: look.id });
  const forms = items.map(({ source: { kind, approvalId = "" }, text, customer }) => {
    const sent = look.form.approvalId === approvalId ? look.form : {};
    const scopes = [
      ...(customer === null ? [] : [["customer", `Only for ${clip(customer)}`]]),
      ["agent", "For everyone"],
    ];
    return html`<form class="card padded" method="post"><h2>From the ${kind}</h2>
<input type="hidden" name="approvalId" value="${approvalId}">
<textarea name="text" required maxlength="${MAX_LESSON_CHARS}" aria-label="What the agent should do" placeholder="What the agent should do">${sent.text ?? text}</textarea>
<div class="controls">${select("scope", "Scope", scopes, sent.scope)}<button class="primary">Propose</button></div></form>`;
  });
  const none = html`<div class="card">${empty("Nobody overruled this run", "A lesson comes from a denial, an edit or a rejection.")}</div>`;
  return {
    title: "Propose a lesson",
    section: "Lessons",
    body: html`<div class="narrow">${heading("Propose a lesson", "It takes effect once someone has seen its eval and accepted it")}
${problemNote(look.problem)}${forms.length > 0 ? forms : none}</div>`,
  };
}

export const teachPages: Record<string, Handler> = {
  "GET /runs/:id/lesson": teachPage,
  "POST /runs/:id/lesson": submit(teachPage, async (look) => {
    const { approvalId, text, scope } = look.form;
    const { id } = await look.api("POST /lessons", {
      body: {
        runId: look.id,
        approvalId: approvalId || undefined,
        text,
        scope: scope === "agent" ? scope : "customer",
      },
    });
    return after(look, "proposed", `/lessons/${id}`);
  }),
};
