import { z } from "zod";
import { type Capability, capability } from "../capabilities/capability.ts";
import { tool } from "../definitions/tool.ts";

/** Lets an agent add to its case record, which outlasts compaction. */
export function notes(): Capability<unknown> {
  const note = tool<{ text: string }, unknown>({
    name: "note",
    description:
      "Note a fact or a decision that you will need later. A long conversation gets summarised, but notes are kept word for word.",
    effect: "local",
    private: false,
    input: z.object({ text: z.string().trim().min(1).max(2000) }),
    run({ text }, call) {
      call.note(text);
      return "Noted.";
    },
  });
  return capability<unknown>({ name: "notes", tools: [note] });
}
