import { z } from "zod";
import { type AnyContext, type Tool, type ToolOptions, tool } from "../definitions/tool.ts";

const input = z.object({
  question: z.string().min(1).describe("Complete in itself: the person has not seen this conversation."),
  choices: z.array(z.string().min(1).max(200)).max(10).optional().describe("Suggested answers."),
});
export type Question = z.infer<typeof input>;

export type AskPersonOptions<Context> = Partial<
  Pick<ToolOptions<Question, Context>, "name" | "description" | "context">
> & {
  /** Who is asked, and for how long, as an approval rule. The operator by default. The first answer counts. */
  who?: Exclude<ToolOptions<Question, Context>["approval"], boolean>;
};

/** A tool with which an agent puts a question to a person, and waits for the answer. */
export function askPerson<Context = AnyContext>({
  who,
  ...given
}: AskPersonOptions<Context> = {}): Tool<Context> {
  const asking = tool<Question, Context>({
    name: "ask_person",
    description: "Ask a person something that you can't find out yourself, and wait for their answer.",
    ...given,
    input,
    effect: "read",
    private: false,
    approval: who ?? true,
    // An answer ends the call, so this is reached only if the rule says false.
    run: () => "There is nobody to ask.",
  });
  return { ...asking, isQuestion: true };
}
