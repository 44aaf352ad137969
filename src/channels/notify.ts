import type { ApprovalView } from "../approvals/view.ts";
import type { Person } from "../people/identity.ts";
import type { RunView } from "../records/view.ts";
import type { Occasion, Outgoing } from "./channel.ts";

/** What an app's own `notify` is given. `id` is the same if a notice is delivered twice. */
export type Notice = { id: string } & (
  | {
      kind: "approval";
      occasion: Occasion;
      /** The approver's name, or "operator". */
      to: string;
      person: Person;
      /** Lets whoever has it decide as `to`. Send it to them alone, and keep it out of logs. */
      link: string;
      approval: ApprovalView;
    }
  | { kind: "alert"; text: string }
  /** Only in the outbox of `belay dev` and of a test, for a report whose channel is not set up. */
  | { kind: "report"; run: RunView }
);

export type Notify = (notice: Notice, options: { signal: AbortSignal }) => unknown;

export function toNotice(outgoing: Outgoing): Notice {
  if (outgoing.kind !== "approval") return outgoing;
  const { id, occasion, review, to } = outgoing;
  if (!to) throw new Error("A link is for one person.");
  return {
    kind: "approval",
    id,
    occasion,
    to: to.name,
    person: to.person,
    link: to.link,
    approval: review.approval,
  };
}
