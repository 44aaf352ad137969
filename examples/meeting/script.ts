import type { ScriptedReply, ScriptedTurn } from "belay-agents/testing";
import { type Availability, overlap } from "./calendar-client.ts";

interface Meeting {
  attendees: Availability[];
  minutes: number;
  earliest: string;
}

/** What the scripted model does in place of a real one. Its first answer leaves out the unread calendar. */
export function meetingScript({ turn, results: [read = "", booked = ""] }: ScriptedTurn): ScriptedReply {
  if (turn === 1) return { calls: [{ name: "read_calendars" }] };

  const { attendees, minutes, earliest }: Meeting = JSON.parse(read);
  const taken = attendees.flatMap(({ busy = [] }) => busy);
  const start = [earliest, ...taken.map(({ end }) => end)].sort().find((start) => {
    const end = new Date(Date.parse(start) + minutes * 60_000).toISOString();
    return !taken.some((other) => overlap({ start, end }, other));
  });
  if (turn === 2) return { calls: [{ name: "book_meeting", input: { title: "Contract review", start } }] };
  if (!booked.includes('"EV-')) return { calls: [{ name: "report_blocked", input: { lacking: booked } }] };

  const unknown = attendees.filter(({ busy }) => !busy).map(({ email }) => email);
  return JSON.stringify({ start, timeUnknownFor: turn === 3 ? [] : unknown });
}
