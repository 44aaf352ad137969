import { contactOf } from "../../approvals/approvers.ts";
import type { Terms } from "../../approvals/rule.ts";
import type { Review } from "../../approvals/view.ts";
import { describeEnding, titleOf } from "../../approvals/wording.ts";
import { runPageUrl } from "../../console/address.ts";
import type { App } from "../../definitions/app.ts";
import { OPERATOR } from "../../people/identity.ts";
import type { Occasion } from "../channel.ts";
import {
  bold,
  clip,
  code,
  type Inline,
  line,
  link,
  literal,
  type Message,
  mention,
  notification,
  type Paragraph,
  plain,
  quote,
  richText,
  sizeOf,
  time,
} from "./blocks.ts";
import { buttonRow, decidingButtons } from "./buttons.ts";
import { type Fact, factsOf } from "./facts.ts";

export interface CardSubject {
  app: App;
  publicUrl: string;
  review: Review;
  /** The approval's terms, which say how to reach approvers who are not among the app's people. */
  approval: Pick<Terms, "approvers" | "contacts">;
}

/** Each part has room of its own, so that a further vote never pushes the arguments off a card. */
const ROOM = { facts: 6000, excerpts: 2400, people: 900, why: 1000, aside: 400 };

/** With `brief`, it shows only the start of each fact, however short they are. */
export function renderCard(subject: CardSubject, occasion: Occasion, brief = false): Message {
  const { approval, closed } = subject.review;
  const facts = factsOf(subject.review);
  const whole = facts.flatMap((fact) => showFact(fact));
  const deciding = decidingButtons(approval);
  const showsAll = !brief && !facts.some((fact) => fact.isMissing) && sizeOf([whole, deciding]) <= ROOM.facts;
  const clickable = !closed && approval.approvers.some((name) => canBeRecognised(subject, name));

  const title = titleOf(approval, closed ? "new" : occasion);
  const ending = closed && clip(`It ${describeEnding(approval, closed)}.`, ROOM.people);
  return {
    text: notification(ending ? `${title} ${ending}` : title),
    blocks: [
      { type: "header", text: plain(title) },
      richText([
        ...(ending ? [line(bold(ending))] : []),
        ...introduction(subject),
        ...(showsAll ? whole : excerpts(facts, clickable)),
        ...(showsAll && clickable && approval.rows ? [line("To leave some out, use Review.")] : []),
        ...background(subject.review),
      ]),
      ...(clickable ? [buttonRow(approval, occasion, showsAll ? deciding : [])] : []),
      richText(standing(subject)),
    ],
  };
}

/** The operator's email address is often a team's, and so nobody's in Slack. */
function canBeRecognised({ app, approval }: CardSubject, name: string): boolean {
  const { slack, email } = contactOf(app, approval, name) ?? {};
  return Boolean(slack || (email && name !== OPERATOR));
}

const showFact = ({ label, text, isCode }: Fact): Paragraph[] => [
  line(bold(label)),
  (isCode ? code : quote)(text),
];

function excerpts(facts: Fact[], clickable: boolean): Paragraph[] {
  const room = ROOM.excerpts / facts.length;
  return [
    line(bold(`This is too long to show whole.${clickable ? " Use Review to see it all and decide." : ""}`)),
    ...facts.flatMap((fact) => showFact({ ...fact, text: clip(fact.text, room) })),
  ];
}

function introduction(subject: CardSubject): Paragraph[] {
  const { approval, description, closed } = subject.review;
  const asks = line(
    bold(approval.agent),
    closed ? " asked " : " asks ",
    ...list(subject, approval.approvers),
  );
  const describesCall = description && approval.kind !== "question";
  return describesCall ? [asks, line(clip(description, ROOM.aside))] : [asks];
}

function background({ approval: { unknown, rows = [] }, why, editedBy }: Review): Paragraph[] {
  const paragraphs: Paragraph[] = [];
  const leftOut = rows.flatMap(({ item, untickedBy }) => (untickedBy ? `${item} (by ${untickedBy})` : []));
  if (leftOut.length > 0)
    paragraphs.push(
      ...showFact({ label: `${leftOut.length} left out`, text: clip(leftOut.join(", "), ROOM.aside) }),
    );
  if (editedBy) paragraphs.push(line(`${editedBy} changed these from what the agent proposed.`));
  if (unknown) {
    paragraphs.push(
      ...showFact({ label: "Why this is not known", text: clip(unknown.cause, ROOM.aside) }),
      line(
        `Look in the real system for the operation id ${unknown.operationId}. The request could still land until `,
        time(unknown.settlesAt),
        ".",
      ),
    );
  }
  if (why) paragraphs.push(...showFact({ label: "The agent says", text: clip(why, ROOM.why) }));
  return paragraphs;
}

function standing(subject: CardSubject): Paragraph[] {
  const { approval, closed } = subject.review;
  const { id, runId, approvers, quorum, votes, expiresAt } = approval;
  const run = link(runId, runPageUrl(subject.publicUrl, runId));
  if (closed) return [line("Run ", run)];
  const paragraphs: Paragraph[] = [];
  if (quorum > 1) {
    const voters = votes.length > 0 ? list(subject, votes) : ["nobody"];
    paragraphs.push(line(`Needs ${quorum} approvals. So far: `, ...voters));
  }
  if (approvers.includes(OPERATOR) && !canBeRecognised(subject, OPERATOR)) {
    paragraphs.push(
      line("The operator decides through the API, or on the page whose link this prints:"),
      code(`belay link ${id} ${OPERATOR}`),
    );
  }
  return [...paragraphs, line("Open until ", time(expiresAt), ". Run ", run)];
}

/** Mentions those who have a member id, and names the others. */
function list({ app, approval }: CardSubject, names: string[]): Inline[] {
  const parts: Inline[] = [];
  for (const [index, name] of names.entries()) {
    const memberId = contactOf(app, approval, name)?.slack;
    const next = [...(index > 0 ? [literal(", ")] : []), memberId ? mention(memberId) : literal(name)];
    if (sizeOf([parts, next]) > ROOM.people) return [...parts, literal(` and ${names.length - index} more`)];
    parts.push(...next);
  }
  return parts;
}
