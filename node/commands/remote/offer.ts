import { createInterface } from "node:readline/promises";
import type { Decided, DecisionRequest } from "../../../src/approvals/decide.ts";
import type { ApprovalView, Review } from "../../../src/approvals/view.ts";
import { ApiError, type Client } from "../../../src/http/client.ts";
import { oneLine, visible } from "../../../src/util/text.ts";
import type { RemoteOptions } from "./connect.ts";
import { describeApproval } from "./describe-approval.ts";
import { Failure } from "./exit.ts";
import { parseGiven } from "./input.ts";
import { note } from "./output.ts";

export const isInteractive = ({ json }: RemoteOptions): boolean =>
  !json && process.stdin.isTTY && process.stderr.isTTY;

/** Resolves to nothing after Ctrl-D, or once `signal` aborts. */
async function ask(question: string, signal?: AbortSignal, draft = ""): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Readline takes Ctrl-C for itself.
  terminal.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  const answer = terminal.question(`${question} `, { signal });
  terminal.write(draft);
  return answer
    .then(
      (text) => text.trim(),
      () => undefined,
    )
    .finally(() => terminal.close());
}

export const confirm = async (question: string): Promise<boolean> =>
  /^y(es)?$/i.test((await ask(`${question} [y/N]`)) ?? "");

/** The digests of rows, from their numbers as shown or from the digests themselves. */
export function rowDigests({ rows }: ApprovalView, given: string): string[] {
  if (!rows) throw new Failure("usage", "This approval has no rows to leave out.");
  const names = given.split(/[\s,]+/).filter(Boolean);
  if (names.length === 0) throw new Failure("usage", "Name the rows to leave out, such as 2,5.");
  return names.map((name) => {
    const row = rows.find(({ digest }, index) => name === digest || name === String(index + 1));
    if (!row) throw new Failure("usage", `There is no row ${name}. Give numbers from 1 to ${rows.length}.`);
    return row.digest;
  });
}

export const describeDecided = ({ decision, status }: Decided): string =>
  `Recorded: ${decision.replace("_", " ")}.${status === "needs_others" ? " It still waits for others." : ""}`;

type Choice = Omit<DecisionRequest, "digest">;

/** What a person can do, by the word that they type. Each resolves to nothing if they back out. */
function choicesFor(
  approval: ApprovalView,
  signal: AbortSignal,
): Record<string, () => Promise<Choice | undefined>> {
  const plain = (decision: Choice["decision"]) => async () => ({ decision });
  const asking = (question: string, make: (text: string) => Choice, draft?: string) => async () => {
    const text = await ask(question, signal, draft);
    return text ? make(text) : undefined;
  };
  const deny = async (): Promise<Choice | undefined> => {
    const why = await ask("Why (optional)?", signal);
    return why === undefined ? undefined : { decision: "deny", note: why || undefined };
  };
  if (approval.kind === "outcome")
    return { happened: plain("happened"), "not-happened": plain("not_happened") };
  if (approval.kind === "question")
    return { answer: asking("Answer:", (answer) => ({ decision: "answer", answer })), deny };
  const approve = plain("approve");
  if (approval.kind === "budget") return { approve, deny };
  if (approval.rows) {
    const leaveOut = (text: string): Choice => ({ decision: "approve", except: rowDigests(approval, text) });
    return { approve, "leave-out": asking("Approve all but the rows:", leaveOut), deny };
  }
  const edit = (text: string): Choice => ({ decision: "approve", input: parseGiven("That", text) });
  return { approve, edit: asking("Approve with:", edit, visible(JSON.stringify(approval.input))), deny };
}

/** Shows an approval, and asks until it is decided or skipped. Resolves to whether it was decided in full. */
export async function offer(app: Client, review: Review, signal: AbortSignal): Promise<boolean> {
  const { id, digest } = review.approval;
  const choices = choicesFor(review.approval, signal);
  const words = [...Object.keys(choices), "skip"];
  const shownAt = Date.now();
  note("", describeApproval(review).join("\n"), "");
  for (;;) {
    const typed = await ask(`${words.join(", ")}?`, signal);
    // No word is the default, so that a stray Enter decides nothing.
    const word =
      typed === undefined ? "skip" : words.find((each) => typed && each.startsWith(typed.toLowerCase()));
    if (word === "skip") return false;
    try {
      const choice = await choices[word ?? ""]?.();
      if (!choice) continue;
      const body = { ...choice, digest, reviewMs: Date.now() - shownAt };
      const decided = await app("POST /approvals/:id/decision", { id, body });
      note(describeDecided(decided));
      return decided.status === "decided";
    } catch (error) {
      if (!(error instanceof ApiError || error instanceof Failure)) throw error;
      note(oneLine(error.message));
      if (error instanceof ApiError && error.status === 409) return error.code !== "already_decided";
    }
  }
}
