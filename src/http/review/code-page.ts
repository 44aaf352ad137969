import { html } from "hono/html";
import { describeShare, titleOf } from "../../approvals/wording.ts";
import { page } from "../page.ts";
import { labelOf } from "./buttons.ts";
import { CODE_DIGITS, CODE_MINUTES, type Pending, referenceOf } from "./code.ts";
import type { Form } from "./fields.ts";
import { REMEMBER_DAYS } from "./remember.ts";
import { problemNote, quote, section, valueList } from "./values.ts";

/** Whoever sees this page may not be the approver. */
const masked = (email: string): string => email.replace(/^(.)[^@]*/, "$1•••");

/** The review page's form travels on in hidden fields, so the server keeps nothing of it. */
export function codePage({ approver, approval, request }: Pending, form: Form, problem?: string): string {
  const { code: _code, step: _step, ...kept } = form;
  const { decision, input, answer, note, except } = request;
  return page(
    "Enter your code",
    html`<p class="soft">Nothing is decided yet</p>
<h1>Enter your code</h1>
<p>A code was mailed to ${masked(approver.email)}, for request <strong>${referenceOf(form.ticket ?? "")}</strong>. It works for ${CODE_MINUTES} minutes.</p>
<p>It confirms that you pressed <strong>${labelOf(approval, decision)}</strong> on “${titleOf(approval)}”</p>
${approval.rows && except && html`<p>You ticked ${describeShare(approval.rows.length, except.length)}.</p>`}
${section("With your changes", input !== undefined && valueList(input))}
${section("Your answer", answer && quote(answer))}
${section("Your note", note && quote(note))}
<form method="post">
${Object.entries(kept).map(([name, value]) => html`<input type="hidden" name="${name}" value="${value}">`)}
${problemNote(problem)}
<label for="code">The ${CODE_DIGITS}-digit code</label>
<input id="code" name="code" class="digits" inputmode="numeric" autocomplete="one-time-code" required ${!problem && "autofocus"}>
<div class="choices"><button class="go" name="step" value="confirm">Confirm</button></div>
<div class="choices">
<button name="step" value="resend" formnovalidate>Mail a new code</button>
<button name="step" value="back" formnovalidate>Go back</button>
</div>
</form>
<footer>After this, you need no code in this browser for ${REMEMBER_DAYS} days.</footer>`,
  );
}
