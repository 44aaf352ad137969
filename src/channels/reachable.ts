import { contactOf } from "../approvals/approvers.ts";
import { readRule } from "../approvals/rule.ts";
import { SetupError } from "../definitions/setup-error.ts";
import { OPERATOR } from "../people/identity.ts";
import type { Runtime } from "../runtime.ts";

const SET_SLACK = "Set SLACK_BOT_TOKEN and SLACK_SIGNING_SECRET";
const SET_EMAIL = "Set BELAY_EMAIL_FROM, and RESEND_API_KEY or SMTP_URL";

/** Throws if the app names someone, or somewhere, that no channel that is set up can reach. */
export function checkReachable(rt: Runtime): void {
  const { app, slack, mailer, notify, outbox } = rt;
  if (outbox) return;
  const needs = (channel: unknown, what: string, fix: string): void => {
    if (!channel) throw new SetupError(`${what} can't be reached. ${fix}.`);
  };
  if (app.alerts.slack) needs(slack, "alerts.slack", SET_SLACK);
  if (app.alerts.email) needs(mailer, "alerts.email", SET_EMAIL);
  for (const { name, reportTo } of app.agents) {
    if (reportTo?.slack) needs(slack, `agent "${name}": reportTo.slack`, SET_SLACK);
    if (reportTo?.email) needs(mailer, `agent "${name}": reportTo.email`, SET_EMAIL);
  }

  for (const rule of app.agents.flatMap(({ tools, budget, leakApproval }) => [
    budget.ask,
    leakApproval,
    ...tools.map((tool) => tool.approval),
  ])) {
    // A function can name any of the people. With no channel at all, its links are left to `belay link`.
    const anyone = { approvers: slack || mailer ? Object.keys(app.people) : [] };
    const terms = typeof rule === "function" ? undefined : readRule(rule, { app, now: 0 });
    if (terms?.channel) needs(slack, `The channel ${terms.channel}`, SET_SLACK);
    if (terms === null || notify) continue;
    for (const name of terms
      ? [...terms.approvers, ...(terms.escalation?.approvers ?? [])]
      : anyone.approvers) {
      const contact = contactOf(app, terms ?? anyone, name);
      const fix = contact?.email
        ? SET_EMAIL
        : contact?.slack
          ? SET_SLACK
          : "Give them an email address or a Slack id";
      const reached = (contact?.email && (mailer || terms?.channel)) || (contact?.slack && slack);
      needs(
        reached || name === OPERATOR,
        `The approver "${name}"`,
        `${fix}, or give the app a notify function`,
      );
    }
  }
}
