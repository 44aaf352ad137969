import { announceClosed } from "../approvals/request.ts";
import { abandonCalls } from "../calls/finish.ts";
import { cardRefresh, endNotices } from "../channels/routes.ts";
import type { Runtime } from "../runtime.ts";
import { handOnThread } from "../threads/hand-on.ts";
import { abandonItems } from "../workflows/items.ts";
import type { Ending } from "./entries.ts";
import type { Lease } from "./lease.ts";

/** Proposes a run's end, with all that must happen because of it, for one commit. */
export async function proposeEnd(rt: Runtime, lease: Lease, ending: Ending): Promise<void> {
  abandonItems(lease);
  abandonCalls(lease);
  const { budgetAsk } = lease.state;
  if (budgetAsk && !budgetAsk.closed) {
    const how = rt.now() >= budgetAsk.expiresAt ? "expired" : "withdrawn";
    lease.propose({ type: "approval.closed", id: budgetAsk.id, how }, cardRefresh(rt, budgetAsk.id));
  }
  announceClosed(rt, lease);
  const thread = await handOnThread(rt, lease.state, ending);
  const notices = await endNotices(rt, lease.state, ending);
  const signals = [...thread.signals, ...notices.signals];
  lease.propose(
    { type: "run.ended", ...ending },
    { changes: [...thread.changes, ...notices.changes], signals },
  );
}
