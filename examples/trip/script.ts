import type { ScriptedReply, ScriptedTurn } from "belay-agents/testing";
import type { Trip } from "./agency-client.ts";

/** What the scripted model does in place of a real one. It reads the trip again whenever someone writes. */
export function tripScript({ messages, results }: ScriptedTurn): ScriptedReply {
  if (messages.at(-1)?.role === "user") return { calls: [{ name: "read_trip" }] };

  const latest = results.at(-1) ?? "";
  const read = results.findLast((text) => text.includes('"wishes"'));
  const blocked = { calls: [{ name: "report_blocked", input: { lacking: latest } }] };
  if (!read) return blocked;

  const { arrive, leave, wishes, hotelEur, sights }: Trip = JSON.parse(read);
  const chosen = sights
    .filter(({ openOn }) => openOn.length > 0)
    .sort((a, b) => Number(wishes.includes(b.name)) - Number(wishes.includes(a.name)))
    .slice(0, wishes.length);
  const visits = chosen.map(({ name, openOn }) => ({ sight: name, date: openOn[0] }));
  const leftOut = wishes.filter((wish) => !chosen.some(({ name }) => name === wish));
  if (latest !== read) return latest.includes('"BK-') ? JSON.stringify({ visits, leftOut }) : blocked;

  const totalEur = chosen.reduce((sum, { ticketEur }) => sum + ticketEur, hotelEur);
  return {
    text: leftOut
      .map((wish) => `${wish} is closed for the whole stay, so another sight takes its place.`)
      .join(" "),
    calls: [{ name: "buy", input: { arrive, leave, visits, totalEur } }],
  };
}
