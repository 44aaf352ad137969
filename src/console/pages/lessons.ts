import { html } from "hono/html";
import type { Html } from "../../http/page.ts";
import { problemNote } from "../../http/review/values.ts";
import type { Lesson, LessonResults } from "../../lessons/lesson.ts";
import { visible } from "../../util/text.ts";
import { money } from "../format.ts";
import { after, type Handler, type Look, type Screen, submit } from "../look.ts";
import {
  badge,
  card,
  clip,
  empty,
  facts,
  heading,
  more,
  type Piece,
  postButton,
  rows,
  table,
  when,
} from "../parts.ts";

const scopeOf = ({ scope }: Lesson): string =>
  scope.kind === "agent" ? "for everyone" : `for the customer ${clip(scope.customer)}`;

export const lessonList = (look: Look, lessons: Lesson[]): Html =>
  rows(
    lessons.map((lesson) => ({
      id: lesson.id,
      href: look.href(`/lessons/${lesson.id}`),
      lead: badge(lesson.status),
      title: clip(lesson.text),
      text: `${lesson.agent}, ${scopeOf(lesson)}`,
      end: [lesson.evals ? `eval ${lesson.evals.verdict}` : "no eval yet", when(look, lesson.proposed.at)],
    })),
  );

async function lessonsPage(look: Look): Promise<Screen> {
  const { items, cursor } = await look.api("GET /lessons", { query: { cursor: look.query.cursor } });
  const none = empty(
    "No lessons yet",
    "After a denial, an edit or a rejection, the run's page offers to make it one.",
  );
  return {
    title: "Lessons",
    section: "Lessons",
    body: html`${heading("Lessons", "What people's corrections add to an agent's instructions")}
<div class="card">${items.length > 0 ? lessonList(look, items) : none}${more(cursor && look.href("/lessons", { cursor }), "Older")}</div>`,
  };
}

function results(evals: LessonResults): Html {
  const score = ({ passed, of, usd }: LessonResults["with"]): string =>
    `${passed} of ${of} passed · ${money(usd)} a try`;
  const lines = [{ ...evals, name: "All cases" }, ...evals.cases].map((each) => [
    html`${badge(each.verdict)} ${clip(each.name, 80)}`,
    score(each.without),
    score(each.with),
  ]);
  return table("Eval results", ["Case", "Without it", "With it"], lines);
}

function controls({ href }: Look, { id, status, digest, evals }: Lesson): Piece {
  const to = (action: string): string => href(`/lessons/${id}/${action}`);
  if (status !== "proposed") return status === "active" && postButton(to("withdraw"), "Withdraw");
  return [
    postButton(to("decline"), "Decline"),
    evals &&
      html`<form method="post" action="${to("accept")}"><button class="primary" name="digest" value="${digest}">Accept</button></form>`,
  ];
}

async function lessonPage(look: Look): Promise<Screen> {
  const lesson = await look.api("GET /lessons/:id", { id: look.id });
  const { id, agent, text, status, source, evals } = lesson;
  const act = (done?: Lesson["proposed"]): Piece => done && html`by ${done.by}, ${when(look, done.at)}`;
  const untried = empty(
    "Not tried yet",
    html`It can be accepted once you have run <code>belay eval --lesson ${id}</code>`,
  );
  return {
    title: `A lesson for ${agent}`,
    section: "Lessons",
    body: html`${heading(html`A lesson for ${agent} ${badge(status)}`, `It is ${scopeOf(lesson)}`, look.canOperate && controls(look, lesson))}
${problemNote(look.problem)}<div class="card"><p class="padded lesson">${visible(text)}</p>${facts({
      From: html`<a href="${look.href(`/runs/${source.runId}`)}">a run's ${source.kind}</a>`,
      Proposed: act(lesson.proposed),
      Tried: act(evals),
      Accepted: act(lesson.accepted),
      Declined: act(lesson.declined),
      Withdrawn: act(lesson.withdrawn),
    })}</div>
${card("evals", "Eval", evals ? results(evals) : untried, evals && clip(`Model: ${evals.models.join(", ")}`))}`,
  };
}

const change = (action: "accept" | "decline" | "withdraw"): Handler =>
  submit(lessonPage, async (look) => {
    const { api, id, form } = look;
    if (action === "accept")
      await api("POST /lessons/:id/accept", { id, body: { digest: form.digest ?? "" } });
    else await api(`POST /lessons/:id/${action}`, { id });
    return after(look, action, `/lessons/${id}`);
  });

export const lessonPages: Record<string, Handler> = {
  "GET /lessons": lessonsPage,
  "GET /lessons/:id": lessonPage,
  "POST /lessons/:id/accept": change("accept"),
  "POST /lessons/:id/decline": change("decline"),
  "POST /lessons/:id/withdraw": change("withdraw"),
};
