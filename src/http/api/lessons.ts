import { z } from "zod";
import { options } from "../../definitions/check.ts";
import { lesson, lessonResults, lessonStatus, proposal, suggestion } from "../../lessons/lesson.ts";
import {
  acceptLesson,
  declineLesson,
  getLesson,
  listLessons,
  proposeLesson,
  recordEvals,
  withdrawLesson,
} from "../../lessons/lessons.ts";
import { suggestLessons } from "../../lessons/suggest.ts";
import { listOf, paging, route } from "../route.ts";

export const lessonRoutes = {
  "GET /runs/:id/lesson-suggestions": route({
    summary:
      "Get a draft lesson for each of a run's denials and edits and for its rejection, the latest first.",
    role: "read",
    reply: listOf(suggestion),
    handle: async ({ rt, param }) => ({ items: await suggestLessons(rt, param("id")), cursor: null }),
  }),

  "GET /lessons": route({
    summary: "List the lessons, newest first.",
    role: "read",
    query: options({ ...paging.shape, status: lessonStatus.optional() }),
    reply: listOf(lesson),
    handle: ({ rt, query }) => listLessons(rt, query),
  }),

  "POST /lessons": route({
    summary: "Propose a lesson. It has no effect until it is accepted.",
    role: "operate",
    body: proposal,
    status: 201,
    reply: lesson,
    handle: ({ rt, actor, body }) => proposeLesson(rt, actor, body),
  }),

  "GET /lessons/:id": route({
    summary: "Get a lesson, with its eval results.",
    role: "read",
    reply: lesson,
    handle: ({ rt, param }) => getLesson(rt, param("id")),
  }),

  "POST /lessons/:id/evals": route({
    summary: "Post the results of an eval with and without a proposed lesson.",
    role: "operate",
    body: lessonResults,
    reply: lesson,
    handle: ({ rt, actor, body, param }) => recordEvals(rt, param("id"), actor, body),
  }),

  "POST /lessons/:id/accept": route({
    summary: "Put a proposed lesson that has eval results into effect.",
    role: "operate",
    body: options({ digest: z.string("give the digest of the lesson that you looked at.") }),
    reply: lesson,
    handle: ({ rt, actor, body, param }) => acceptLesson(rt, param("id"), actor, body.digest),
  }),

  "POST /lessons/:id/decline": route({
    summary: "Turn down a proposed lesson.",
    role: "operate",
    reply: lesson,
    handle: ({ rt, actor, param }) => declineLesson(rt, param("id"), actor),
  }),

  "POST /lessons/:id/withdraw": route({
    summary: "Take an active lesson out of new runs.",
    role: "operate",
    reply: lesson,
    handle: ({ rt, actor, param }) => withdrawLesson(rt, param("id"), actor),
  }),
};
