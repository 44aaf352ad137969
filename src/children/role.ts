import { z } from "zod";
import { name, options } from "../definitions/check.ts";
import type { Model } from "../model/model.ts";
import { modelOption } from "../model/option.ts";
import type { Scope } from "../run/turn.ts";

/**
 * A child run is a run of its parent's own agent, in a role. It has the same mode, rules, hooks and
 * context, and at most the same tools, so its permissions can't be wider.
 */
export interface Role {
  name: string;
  /** For the parent's model: when to use it. */
  description: string;
  /** In place of the agent's own. */
  instructions: string;
  /** The names of the parent's tools that it gets. All by default. */
  tools?: readonly string[];
  model?: string | Model;
  /** The most that it gets of what the parent has left. */
  budget?: { usd?: number; turns?: number; toolCalls?: number };
}

export const roleOptions = options({
  name,
  description: z.string().min(1),
  instructions: z.string(),
  tools: z.array(z.string()).optional(),
  model: modelOption.optional(),
  budget: options({ usd: z.number().positive(), turns: z.int().min(1), toolCalls: z.int().min(0) })
    .partial()
    .optional(),
});

export type ReadyRole = z.infer<typeof roleOptions>;

export function roleOf({ agent, state }: Scope): ReadyRole | undefined {
  const roleName = state.created.parent?.role;
  const role = agent.roles.find((each) => each.name === roleName);
  if (roleName !== undefined && !role) throw new Error(`the agent no longer has the role "${roleName}".`);
  return role;
}
