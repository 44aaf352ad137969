import type { ScriptedReply, ScriptedTurn } from "belay-agents/testing";
import type { Figures } from "./figures.ts";

/** What the scripted model does in place of a real one. */
export function reportScript({ turn, results: [read = ""] }: ScriptedTurn): ScriptedReply {
  if (turn === 1) return { calls: [{ name: "read_figures" }] };
  if (read.startsWith("Error")) return { calls: [{ name: "report_blocked", input: { lacking: read } }] };

  const { flags }: Figures = JSON.parse(read);
  if (turn > 2) return JSON.stringify({ flagged: flags.map(({ about }) => about) });
  const summary =
    flags.length > 0
      ? "These totals are not the whole picture. Settle what is flagged before you compare weeks."
      : "Every source is in, and their definitions agree.";
  return { calls: [{ name: "write_report", input: { summary } }] };
}
