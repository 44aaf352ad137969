import type { DecisionRequest } from "../../../src/approvals/decide.ts";
import type { ApprovalView } from "../../../src/approvals/view.ts";
import { describeEnding, describeShare, titleOf, utcTime } from "../../../src/approvals/wording.ts";
import { ApiError, listAll } from "../../../src/http/client.ts";
import { appAt, hint, type RemoteOptions } from "./connect.ts";
import { describeApproval } from "./describe-approval.ts";
import { Failure } from "./exit.ts";
import { readObject } from "./input.ts";
import { confirm, describeDecided, isInteractive, rowDigests } from "./offer.ts";
import { labelled, note, show, table } from "./output.ts";

export async function list(options: RemoteOptions & { agent?: string; run?: string }): Promise<void> {
  const items: ApprovalView[] = [];
  for await (const each of listAll(appAt(options.url), "GET /approvals", { query: { limit: 200 } }))
    if (each.agent === (options.agent ?? each.agent) && each.runId === (options.run ?? each.runId))
      items.push(each);
  // No digest here: it comes only with all that it covers.
  const rows = items.map((each) => [
    each.id,
    each.agent,
    titleOf(each),
    each.approvers.join(", "),
    utcTime(each.expiresAt),
  ]);
  const lines = table([["APPROVAL", "AGENT", "ASKS", "APPROVERS", "EXPIRES"], ...rows]);
  show(options, { items }, items.length > 0 ? lines : ["No approval is open."]);
}

export async function showApproval(id: string, options: RemoteOptions): Promise<void> {
  const review = await appAt(options.url)("GET /approvals/:id", { id });
  show(options, review, describeApproval(review));
}

export interface DecideOptions extends RemoteOptions {
  digest?: string;
  note?: string;
  input?: string;
  except?: string[];
  answer?: string;
}

/** The digest is one that the person gave, or that of what they have just been shown and have confirmed. */
export async function decide(
  id: string,
  decision: DecisionRequest["decision"],
  options: DecideOptions,
): Promise<void> {
  if (options.digest === undefined && !isInteractive(options)) {
    const look = hint(options, `approvals show ${id}`);
    throw new Failure(
      "usage",
      `Nothing was decided. Look at it with "${look}", then add --digest with the digest shown.`,
    );
  }
  const app = appAt(options.url);
  const input = options.input === undefined ? undefined : await readObject("--input", options.input);
  const review = await app("GET /approvals/:id", { id });
  const { approval, closed } = review;
  if (closed) throw new ApiError(409, "closed", `It ${describeEnding(approval, closed)}.`);
  const except = options.except && [...new Set(rowDigests(approval, options.except.join()))];
  const { digest = approval.digest, answer } = options;

  let reviewMs: number | undefined;
  if (options.digest === undefined) {
    const shownAt = Date.now();
    const own = [
      ...labelled("Your arguments instead", JSON.stringify(input, null, 2)),
      ...labelled(
        "You approve",
        except && `${describeShare(approval.rows?.length ?? 0, except.length)} (${options.except})`,
      ),
      ...labelled("Your answer", answer),
    ];
    note(describeApproval(review).join("\n"), "", ...own);
    if (!(await confirm(`Record "${decision.replace("_", " ")}"?`)))
      throw new Failure("refused", "Nothing was decided.");
    reviewMs = Date.now() - shownAt;
  }
  const body = { decision, digest, input, except, answer, note: options.note, reviewMs };
  const decided = await app("POST /approvals/:id/decision", { id, body });
  show(options, decided, [describeDecided(decided)]);
}
