import { z } from "zod";
import { defineApp, type Model, type Tool, tool, webhook } from "../../src/index.ts";
import { HOUR, SECOND } from "../../src/util/duration.ts";
import { SHAPES } from "./shapes.ts";
import type { World } from "./world.ts";

export const AGENT = "clerk";
export const HOOK = { name: "orders", secret: "whsec_c2ltdWxhdGlvbg==" };
export const TOOL_TIMEOUT_MS = 12 * SECOND;
export const APPROVAL_LASTS_MS = HOUR;
/** Is one of the app's people, and no rule names her. */
export const BYSTANDER = "eve";

/** `ref` differs for every call that the model proposes. The outside world knows a call by it alone. */
const input = z.object({ ref: z.string(), amount: z.number() });
export type Input = z.infer<typeof input>;

export const MAX_AMOUNT = 1000;
export const AMOUNTS = [1, 1, 2, 3, 20, 50, 200, 300, 900, MAX_AMOUNT + 1];

/** Nobody, for a call that needs no approval. */
export function whoMustApprove(amount: number): { approvers: string[]; quorum: number } {
  if (amount < 10) return { approvers: [], quorum: 0 };
  if (amount < 50) return { approvers: ["operator"], quorum: 1 };
  if (amount < 100) return { approvers: ["ann", "bob"], quorum: 1 };
  return { approvers: amount < 500 ? ["ann", "bob"] : ["bob", "cy"], quorum: 2 };
}

/** A tool's name gives its effect, and then the optional functions that it has. */
const TOOLS = (["read", "idempotent", "write"] as const).flatMap((effect) =>
  (effect === "read" ? ["", "_recheck"] : ["", "_recheck", "_reconcile", "_recheck_reconcile"]).map((has) =>
    tool({
      name: `${effect}${has}`,
      description: "Simulated.",
      effect,
      input,
      timeout: `${TOOL_TIMEOUT_MS}ms`,
      allow: ({ amount }) => amount <= MAX_AMOUNT,
      approval({ amount }) {
        const rule = whoMustApprove(amount);
        return rule.quorum > 0 && { ...rule, expiresIn: `${APPROVAL_LASTS_MS}ms` };
      },
      run() {},
    }),
  ),
);
export const TOOL_NAMES = TOOLS.map(({ name }) => name);

export type ToolFunctions = Required<Pick<Tool, "run" | "recheck" | "reconcile">>;

const hook = webhook({ ...HOOK, sender: "standard" });

export function simulatedApp(world: World, model: Model, functionsOf: (tool: Tool) => ToolFunctions) {
  const { usdPerDay, ...budget } = world.schedule.budget;
  // Copied rather than defined again, which would take longer than most histories do.
  const tools = TOOLS.map((each) => {
    const { run, recheck, reconcile } = functionsOf(each);
    return {
      ...each,
      run,
      recheck: each.name.includes("recheck") ? recheck : undefined,
      reconcile: each.name.includes("reconcile") ? reconcile : undefined,
    };
  });
  const perDay = usdPerDay === null ? undefined : { usd: usdPerDay };
  return defineApp({
    people: { ann: {}, bob: {}, cy: {}, [BYSTANDER]: {} },
    agents: SHAPES[world.schedule.shape](world, {
      name: AGENT,
      model,
      tools,
      on: [hook],
      budget: { ...budget, perDay, perStep: { time: "15s", outputTokens: 2048 } },
    }),
  });
}
