import { appendArrival } from "../run/arrivals.ts";
import { parseApprovalId } from "../run/ids.ts";
import type { Runtime } from "../runtime.ts";
import type { Job } from "./queue.ts";
import { alertOnce } from "./routes.ts";

/** Tells people of a notice that is dropped because its address was refused for good. */
export async function tellOfRefusal(rt: Runtime, job: Job, address: string, cause: string): Promise<void> {
  if (job.kind === "report") {
    const text = `Reports to ${address} are refused, and dropped: ${cause} (${job.runId})`;
    await alertOnce(rt, ["refused", "report", address], text, "notices");
  }
  if (job.kind !== "approval" || !("person" in job.route) || !job.route.person) return;
  const { approvalId: id } = job;
  const { person } = job.route;
  await appendArrival(rt, parseApprovalId(id)?.runId ?? "", { type: "approval.undelivered", id, person });
  const text = `Mail to ${address} is refused: ${cause} "belay link ${id} ${person}" makes their link.`;
  await alertOnce(rt, ["refused", id, address], text, "notices");
}
