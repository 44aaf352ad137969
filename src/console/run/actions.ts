import { html } from "hono/html";
import { reviewMsOf } from "../../http/review/stopwatch.ts";
import { problemNote } from "../../http/review/values.ts";
import { counted } from "../format.ts";
import { after, checkOperates, type Handler, type Page, submit } from "../look.ts";
import { nextItem } from "../pages/inbox.ts";
import { heading, linkButton } from "../parts.ts";
import { runPage } from "./page.ts";

const confirmation =
  (verb: string, consequence: string): Page =>
  async (look) => {
    checkOperates(look);
    const { id, agent, report } = await look.api("GET /runs/:id", { id: look.id });
    const title = `${verb} this run of ${agent}?`;
    return {
      title,
      section: "Runs",
      body: html`<div class="narrow">${heading(title, html`<code>${id}</code>`)}
<form class="card padded" method="post">${problemNote(look.problem)}<p>${consequence}</p>
${report.done.length > 0 && html`<p>It has made ${counted(report.done.length, "write")}, which this does not undo.</p>`}
<div class="controls">${linkButton(look.href(`/runs/${id}`), "Keep it")}<button class="danger">${verb} the run</button></div></form></div>`,
    };
  };

const cancelPage = confirmation(
  "Cancel",
  "It takes no further step, and its open approvals are withdrawn. A cancelled run can't be continued.",
);
const erasePage = confirmation("Erase", "Its trace, its artifacts and its child runs are deleted for good.");

export const runActions: Record<string, Handler> = {
  "GET /runs/:id": runPage,

  "POST /runs/:id/messages": submit(runPage, async (look) => {
    await look.api("POST /runs/:id/messages", { id: look.id, body: { text: look.form.text ?? "" } });
    return after(look, "messaged", `/runs/${look.id}`);
  }),

  "POST /runs/:id/acceptance": submit(runPage, async (look) => {
    const { id, form } = look;
    const accepted = form.accepted === "true";
    const body = { accepted, note: form.note, reviewMs: reviewMsOf(look.rt.now(), form) };
    await look.api("POST /runs/:id/acceptance", { id, body });
    // A rejection stays on the run's page, where it can be made a lesson.
    if (accepted && form.onward) return after(look, "accepted", await nextItem(look, { id }), id);
    return after(look, accepted ? "accepted" : "rejected", `/runs/${id}`);
  }),

  "POST /runs/:id/dismiss": submit(runPage, async (look) => {
    const { id } = look;
    await look.api("POST /runs/:id/dismiss", { id });
    return after(look, "dismissed", await nextItem(look, { id }), id);
  }),

  "GET /runs/:id/cancel": cancelPage,
  "POST /runs/:id/cancel": submit(cancelPage, async (look) => {
    await look.api("POST /runs/:id/cancel", { id: look.id });
    return after(look, "cancelled", `/runs/${look.id}`);
  }),

  "GET /runs/:id/erase": erasePage,
  "POST /runs/:id/erase": submit(erasePage, async (look) => {
    await look.api("DELETE /runs/:id", { id: look.id });
    return after(look, "erased", "/runs");
  }),
};
