import type { RowView } from "../../approvals/view.ts";
import { Refusal } from "../../util/refusal.ts";
import type { Form } from "./fields.ts";

/** A row's position names it, since the form's digest fixes the rows and their order. */
export const tickName = (index: number): string => `row-${index + 1}`;

/** How a row's box is drawn: ticked on a fresh page, and after that as the form had it. */
export function isTicked(form: Form, index: number): boolean {
  if (form.step === "none") return false;
  return form.step === "all" || Object.keys(form).length === 0 || Boolean(form[tickName(index)]);
}

/** The digests of the rows that the form does not tick. So a row that never reached the browser is left out. */
export function readUnticked(rows: RowView[], form: Form): string[] {
  // From the form alone: a mailed code is bound to this list, and another's vote must not change it.
  const unticked = new Set(rows.filter((_row, index) => !form[tickName(index)]));
  if (rows.every((row) => row.untickedBy || unticked.has(row)))
    throw new Refusal("invalid_request", "No row is ticked. Tick those to approve, or deny them all.");
  return [...unticked].map(({ digest }) => digest);
}
