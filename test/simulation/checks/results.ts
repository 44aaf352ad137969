import type { Message } from "../../../src/model/model.ts";
import type { Stored } from "../books.ts";
import type { World } from "../world.ts";

/** As the provider sees it: each reply with calls is followed at once by their results, in order. */
export function checkTranscript(world: World, runId: string, messages: readonly Message[]): void {
  let owed: string[] = [];
  let sound = true;
  for (const message of messages) {
    if (message.role === "tool") {
      const from = /result of (\S+)\./.exec(message.text)?.[1] ?? message.callId;
      sound &&= message.callId === owed.shift() && from === message.callId;
    } else {
      sound &&= owed.length === 0;
      owed = message.role === "assistant" ? message.calls.map(({ id }) => id) : [];
    }
  }
  if (!sound || owed.length > 0)
    world.violate("a call gets one result", `${runId} sent a broken transcript.`);
}

/** As the store sees it, which covers the last turn and a second result too. */
export function checkResults(world: World, runId: string, journal: Stored[]): void {
  let owed = 0;
  const finished = new Set<string>();
  for (const { entry } of journal) {
    if (entry.type === "model.replied" && entry.finish === "complete") owed = entry.message.calls.length;
    if (entry.type === "call.finished") {
      if (finished.has(entry.call))
        world.violate("a call gets one result", `${entry.call} of ${runId} got two.`);
      finished.add(entry.call);
      owed--;
    }
    if ((entry.type === "model.requested" || entry.type === "run.ended") && owed > 0) {
      world.violate("a call gets one result", `${runId} went on with ${owed} missing.`);
    }
  }
}
