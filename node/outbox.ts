import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import type { Question } from "../src/approvals/ask-person.ts";
import type { ApprovalView } from "../src/approvals/view.ts";
import { describeBudget } from "../src/approvals/wording.ts";
import type { Notify } from "../src/channels/notify.ts";
import { shorten, visible } from "../src/util/text.ts";

const MAX_CHARS = 200;

function askedIn(approval: ApprovalView): string {
  const { kind, tool, input, rows } = approval;
  const brief = (value: unknown): string => shorten(JSON.stringify(value), MAX_CHARS);
  if (rows) return `approve ${rows.length} calls to ${tool}, such as ${brief(rows[0]?.input)}?`;
  if (kind === "budget") return describeBudget(approval);
  if (kind === "question") return `answer ${brief((input as Question).question)}`;
  return kind === "action" ? `approve ${tool} ${brief(input)}?` : `did ${tool} ${brief(input)} happen?`;
}

/** For development: shows each notice in the terminal and keeps it in outbox.jsonl, then passes it on. */
export function withOutbox(dir: string, next: Notify | undefined): Notify {
  const shown = new Set<string>();
  return async (notice, options) => {
    // A notice comes again for as long as `next` fails.
    if (!shown.has(notice.id)) {
      shown.add(notice.id);
      await appendFile(join(dir, "outbox.jsonl"), `${JSON.stringify(notice)}\n`, { mode: 0o600 });
      if (notice.kind === "approval")
        console.log(`To ${notice.to}: ${visible(askedIn(notice.approval))}\n  ${notice.link}`);
    }
    if (notice.kind !== "report") await next?.(notice, options);
  };
}
