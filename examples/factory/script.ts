import type { ScriptedReply, ScriptedTurn } from "belay-agents/testing";

/** What the scripted model does in place of a real planner and reviewer. */
export function factoryScript({ turn, instructions, input }: ScriptedTurn): ScriptedReply {
  if (instructions.startsWith("Review")) {
    const touchesTests = input.includes("a/slug.test.mjs");
    return JSON.stringify({ problems: touchesTests ? ["Leave the test as it was."] : [] });
  }
  if (turn === 1) return { calls: [{ name: "repo_read", input: { path: "slug.mjs" } }] };
  return "In slug.mjs, keep only letters and digits, and join the words with dashes.";
}
