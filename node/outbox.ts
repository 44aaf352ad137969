import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import type { Notify } from "../src/channels/notify.ts";
import { shorten, visible } from "../src/util/text.ts";

/** For development: shows each notice in the terminal and keeps it in outbox.jsonl, then passes it on. */
export function withOutbox(dir: string, next: Notify | undefined): Notify {
  const shown = new Set<string>();
  return async (notice, options) => {
    // A notice comes again for as long as `next` fails.
    if (!shown.has(notice.id)) {
      shown.add(notice.id);
      await appendFile(join(dir, "outbox.jsonl"), `${JSON.stringify(notice)}\n`, { mode: 0o600 });
      if (notice.kind === "approval") {
        const { kind, tool, input } = notice.approval;
        const call = `${tool} ${visible(shorten(JSON.stringify(input), 200))}`;
        console.log(
          `To ${notice.to}: ${kind === "action" ? `approve ${call}?` : `did ${call} happen?`}\n  ${notice.link}`,
        );
      }
    }
    if (notice.kind !== "report") await next?.(notice, options);
  };
}
