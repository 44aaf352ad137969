import { z } from "zod";
import { decided, decisionRequest } from "../approvals/decide.ts";
import { approvalReview, shownApproval, shownRow } from "../approvals/view.ts";
import { caseRecord } from "../context/case-record.ts";
import { fileInfo } from "../files/ref.ts";
import { lesson } from "../lessons/lesson.ts";
import { agentView } from "../operate/agents.ts";
import { continuation } from "../operate/continue.ts";
import { done, need, proposed, uncertain } from "../records/action.ts";
import { action } from "../records/audit.ts";
import { inbox } from "../records/inbox.ts";
import { metrics } from "../records/metrics.ts";
import { runReport } from "../records/report-schema.ts";
import { runRow } from "../records/row.ts";
import { span } from "../records/timeline.ts";
import { runStatus, runView } from "../records/view.ts";
import { journalEntry } from "../run/entries.ts";
import { deliveryRecord } from "../triggers/deliveries.ts";
import { trigger } from "../triggers/trigger.ts";
import { intake } from "./api/agents.ts";

export type Json = Record<string, unknown>;

const REPLIES = {
  Agent: agentView,
  Approval: shownApproval,
  ApprovalRow: shownRow,
  Artifact: fileInfo,
  AuditRecord: action,
  CaseRecord: caseRecord,
  Decided: decided,
  Delivery: deliveryRecord,
  DoneWrite: done,
  Entry: journalEntry,
  Inbox: inbox,
  Intake: intake,
  Lesson: lesson,
  Metrics: metrics,
  Need: need,
  ProposedWrite: proposed,
  Report: runReport,
  Review: approvalReview,
  Run: runView,
  RunRow: runRow,
  RunStatus: runStatus,
  Span: span,
  Trigger: trigger,
  UncertainWrite: uncertain,
};
const REQUESTS = { Continuation: continuation, Decision: decisionRequest };

const uri = (id: string): string => `#/components/schemas/${id}`;

export interface Components {
  /** A reference to the schema. One that has no name yet gets `name`. */
  refer(schema: z.ZodType, name: string): Json;
  schemas(): Record<string, Json>;
}

/** Requests and replies are kept apart, since a default makes a field optional in one and certain in the other. */
export function components(io: "input" | "output"): Components {
  const named = Object.entries<z.ZodType>(io === "input" ? REQUESTS : REPLIES);
  const names = new Map(named.map(([name, schema]) => [schema, name]));
  return {
    refer(schema, name) {
      names.set(schema, names.get(schema) ?? name);
      return { $ref: uri(names.get(schema) ?? name) };
    },
    schemas() {
      const registry = z.registry<{ id: string }>();
      for (const [schema, id] of names) registry.add(schema, { id });
      const { schemas } = z.toJSONSchema(registry, {
        io,
        uri,
        // A generated client must not refuse a reply to which a later version has added a field.
        override({ jsonSchema }) {
          if (io === "output" && jsonSchema.additionalProperties === false)
            delete jsonSchema.additionalProperties;
        },
      });
      // Zod keeps parts that have an id or recur in a file of their own, to which a document can't refer.
      const { __shared, ...own } = JSON.parse(
        JSON.stringify(schemas).replaceAll(uri("__shared#/$defs/"), uri(`${io}.`)),
      ) as typeof schemas;
      return Object.fromEntries([
        ...Object.entries(own).map(([id, { $schema, $id, ...rest }]) => [id, rest]),
        ...Object.entries(__shared?.$defs ?? {}).map(([id, part]) => [`${io}.${id}`, part]),
      ]);
    },
  };
}
