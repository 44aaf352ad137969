import { decide, decided, decisionRequest } from "../../approvals/decide.ts";
import { listApprovals } from "../../approvals/open.ts";
import { approvalReview, loadApproval, shownApproval } from "../../approvals/view.ts";
import { inbox, readInbox } from "../../records/inbox.ts";
import { listOf, paging, route } from "../route.ts";

export const approvalRoutes = {
  "GET /approvals": route({
    summary: "List the open approvals, questions and unknown outcomes.",
    role: "read",
    query: paging,
    reply: listOf(shownApproval),
    handle: ({ rt, query }) => listApprovals(rt, query),
  }),

  "GET /approvals/:id": route({
    summary: "Get an approval, open or closed, with all that its approver is shown.",
    role: "read",
    reply: approvalReview,
    handle: async ({ rt, param }) => (await loadApproval(rt, param("id"))).review,
  }),

  "POST /approvals/:id/decision": route({
    summary: "Decide an approval.",
    role: "operate",
    body: decisionRequest,
    reply: decided,
    handle: ({ rt, actor, body, param }) => decide(rt, param("id"), { token: actor.name }, body),
  }),

  "GET /inbox": route({
    summary: "Get the first page of each kind of thing that needs a person.",
    role: "read",
    query: paging.pick({ limit: true }),
    reply: inbox,
    handle: ({ rt, query }) => readInbox(rt, query.limit),
  }),
};
