import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import type { Entry, RunView } from "belay-agents";
import { narrator } from "belay-agents/client";
import type { TestApp } from "belay-agents/testing";

export interface FollowOptions {
  /** Lets a demo step in after an entry is printed. An approval that it closes is not offered. */
  onEntry?(entry: Entry): unknown;
}

/** Prints each step of a run and of its children as it happens, and resolves when the run has ended. */
export async function follow(app: TestApp, runId: string, options: FollowOptions = {}): Promise<RunView> {
  const children: Promise<RunView>[] = [];
  const { tell, isQuiet } = narrator();
  // Children that are not followed, and the approvals of theirs that have been offered.
  const [unfollowed, offered] = [new Set<string>(), new Set<string>()];
  const { body } = await app.api(`/v1/runs/${runId}/events`);
  for await (const line of createInterface({ input: Readable.from(body ?? []) })) {
    if (!line.startsWith("data: ")) continue;
    const entry: Entry = JSON.parse(line.slice("data: ".length));
    for (const text of tell(entry)) console.log(text);
    await options.onEntry?.(entry);
    if (entry.type === "child.started") {
      if (isQuiet(entry.call)) unfollowed.add(entry.runId);
      else children.push(follow(app, entry.runId, options));
    }
    if (entry.type === "child.needs" && unfollowed.has(entry.runId)) {
      for (const { approvalId } of entry.needs) {
        if (!approvalId || offered.has(approvalId)) continue;
        offered.add(approvalId);
        await offer(app, approvalId);
      }
    }
    if (entry.type === "approval.requested") await offer(app, entry.id);
  }
  await Promise.all(children);
  return (await app.api(`/v1/runs/${runId}`)).json();
}

/** Prints each approver's link. With --approve it presses the button too, until enough have. */
async function offer(app: TestApp, id: string): Promise<void> {
  const ifOpen = async () => (await app.approvals()).find((each) => each.id === id);
  for (const person of (await ifOpen())?.approvers ?? []) {
    const approval = await ifOpen();
    if (!approval) return;
    const link = app.link(approval, person);
    console.log(`\n  Open this link to decide as ${person}:\n  ${link}\n`);
    if (!process.argv.includes("--approve") || !["action", "budget"].includes(approval.kind)) continue;
    const body = new URLSearchParams({ decision: "approve", digest: approval.digest });
    for (const index of approval.rows?.keys() ?? []) body.set(`row-${index + 1}`, "on");
    const response = await fetch(link, { method: "POST", body });
    if (!response.ok) throw new Error(`The review page answered ${response.status}.`);
  }
}
