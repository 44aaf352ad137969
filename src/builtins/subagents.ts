import { z } from "zod";
import { type Capability, capability } from "../capabilities/capability.ts";
import { MAX_DEPTH } from "../children/delegate.ts";
import type { Role } from "../children/role.ts";
import { checkOptions, options } from "../definitions/check.ts";
import { tool } from "../definitions/tool.ts";

export interface SubagentsOptions {
  /** By default there is one, "helper", with all of the agent's tools. */
  roles?: readonly Role[];
  /** How many levels of children there can be. One by default, and three at most. */
  depth?: number;
}

const HELPER: Role = {
  name: "helper",
  description: "Does any part of the work.",
  instructions:
    "Do the task that you are given, and answer with what you found and did, briefly and exactly.",
};

const subagentsOptions = options({
  roles: z.array(z.custom<Role>()).min(1).default([HELPER]),
  depth: z.int().min(1).max(MAX_DEPTH).default(1),
});

/** Lets an agent hand tasks to child runs, which start with a clean context and work side by side. */
export function subagents(given: SubagentsOptions = {}): Capability<unknown> {
  const { roles, depth } = checkOptions("subagents", subagentsOptions, given);
  const delegate = tool<{ role: string; task: string }, unknown>({
    name: "delegate",
    description: [
      "Hand a task to a helper, which sees your files but none of this conversation. Several calls in one turn run side by side.",
      ...roles.map(({ name, description }) => `- ${name}: ${description}`),
    ].join("\n"),
    effect: "read",
    // Its result brings whatever marks the child has earned.
    private: false,
    input: z.object({
      role: z.enum(roles.map(({ name }) => name)),
      task: z.string().min(1).describe("Complete in itself."),
    }),
    run: ({ role, task }, call) => call.delegate(role, task),
  });
  return capability<unknown>({
    name: "subagents",
    roles,
    tools: [delegate],
    beforeTool: (call, proposed) =>
      proposed.tool !== delegate.name || call.depth < depth || "You can't hand work on. Do it yourself.",
  });
}
