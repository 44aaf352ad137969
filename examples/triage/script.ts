import type { ScriptedReply, ScriptedTurn } from "belay-agents/testing";

/** What the scripted model does in place of a real one. */
export function triageScript({ turn, messages, results: [readme = ""] }: ScriptedTurn): ScriptedReply {
  if (turn === 1) return { calls: [{ name: "read_readme" }] };
  if (turn > 2) return "Triaged.";

  const event = messages.findLast(({ role }) => role === "user")?.text ?? "";
  const say = (text: string) => ({ name: "comment", input: { text } });
  const label = (name: string) => ({ name: "add_label", input: { label: name } });
  if (event.includes('"issue_comment"'))
    return { calls: [say("Thank you. A maintainer will take it from here.")] };
  const answer = /pdf/i.test(event) && readme.split("\n").find((line) => line.includes("PDF"));
  if (answer) return { calls: [label("question"), say(answer)] };
  return { calls: [label("bug"), say("Which version do you run, and can you attach a map that shows it?")] };
}
