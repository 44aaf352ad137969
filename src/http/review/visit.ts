import { contactOf, mayDecide } from "../../approvals/approvers.ts";
import type { Question } from "../../approvals/ask-person.ts";
import { type DecisionRequest, decisionRequest } from "../../approvals/decide.ts";
import { readToken } from "../../approvals/links.ts";
import { loadApproval, type Review } from "../../approvals/view.ts";
import type { Tool } from "../../definitions/tool.ts";
import type { Runtime } from "../../runtime.ts";
import { validate } from "../../util/json.ts";
import { Refusal } from "../../util/refusal.ts";
import { byteLength, describeError, KB } from "../../util/text.ts";
import { checkRequest } from "../body.ts";
import { type Field, type Form, fieldsOf, readEdit } from "./fields.ts";
import type { Approver } from "./sign.ts";
import { readUnticked } from "./ticks.ts";

/** One person's look at one approval. */
export interface Visit {
  person: string;
  review: Review;
  /** Set if a decision needs a mailed code, or a browser that is remembered. */
  approver?: Approver;
  tool?: Tool<unknown>;
  /** Empty if there is nothing to edit. */
  fields: Field[];
  at: number;
}

/** Encoded as a form, more could pass the limit on a request, and then not even Deny would work. */
const MAX_EDITABLE_BYTES = 200 * KB;

export async function openVisit(rt: Runtime, token: string): Promise<Visit> {
  const grant = readToken(rt.secret, token);
  if (!grant) throw new Refusal("forbidden", "This link is not valid. Check that it was copied whole.");
  const { approvalId, person } = grant;
  const { approval, review } = await loadApproval(rt, approvalId);
  if (!mayDecide(rt.app, approval, person))
    throw new Refusal("forbidden", "You are not among those who can decide this.");

  const email = rt.mailer && contactOf(rt.app, approval, person)?.email;
  return { ...visitOf(rt, review, person), approver: email ? { ...grant, email } : undefined };
}

export function visitOf(rt: Runtime, review: Review, person: string): Visit {
  const { approval } = review;
  const tools = rt.agents.get(approval.agent)?.kit.tools;
  const tool = approval.kind === "action" && !approval.rows ? tools?.get(approval.tool) : undefined;
  const fields = tool ? fieldsOf(tool.spec.parameters, approval.input) : [];
  const fits = byteLength(fields.map(({ initial }) => initial).join("")) <= MAX_EDITABLE_BYTES;
  return { person, review, tool, fields: fits ? fields : [], at: rt.now() };
}

/** The form's edit, if it has one. `decide` judges it in full; this catches a slip before a code is mailed. */
async function checkEdit({ review, tool, fields }: Visit, form: Form): Promise<unknown> {
  const edit = readEdit(fields, review.approval.input, form);
  if (edit === undefined || !tool) return undefined;
  const checked = await validate(tool.input, edit).catch((error) => {
    throw new Refusal("unavailable", `The edit could not be checked: ${describeError(error)}`);
  });
  if (!checked.ok)
    throw new Refusal("invalid_input", `Your changes do not fit ${tool.name}:\n${checked.problem}`);
  return edit;
}

/** Whether the form was sent only to be shown again: checked, or with other ticks. */
export async function isUndecided(visit: Visit, form: Form): Promise<boolean> {
  if (form.step === "check") await checkEdit(visit, form);
  return ["check", "back", "all", "none"].includes(form.step ?? "");
}

export async function requestOf(visit: Visit, form: Form): Promise<DecisionRequest> {
  const { decision, digest, note } = form;
  if (decision === "approve") {
    const { rows } = visit.review.approval;
    const [input, except] = [await checkEdit(visit, form), rows && readUnticked(rows, form)];
    return checkRequest(decisionRequest, { decision, digest, note, input, except });
  }
  // A question has one box, for an answer or for the reason to give none.
  if (decision !== "answer")
    return checkRequest(decisionRequest, { decision, digest, note: note ?? form.answer });
  const { choices = [] }: Partial<Question> = Object(visit.review.approval.input);
  const chosen = choices.find((_choice, index) => String(index) === form.choice);
  const answer = [chosen, form.answer?.trim()].filter(Boolean).join("\n\n");
  if (!answer) throw new Refusal("invalid_request", "Give an answer first.");
  return checkRequest(decisionRequest, { decision, digest, note, answer });
}
