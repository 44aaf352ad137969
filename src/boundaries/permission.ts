import type { ApprovalRule } from "../approvals/rule.ts";
import { callHook, type Judged } from "../calls/invoke.ts";
import type { Tool } from "../definitions/tool.ts";
import type { Scope } from "../run/turn.ts";

export const LEAK_WARNING =
  "This run has read both untrusted and private content, and this call sends something out. Check that nothing private is in it.";

/** Text from outside may have told the model to send private data away, and no filter can tell. */
export function couldLeak({ state: { marks, flow, children } }: Scope, tool: Tool<unknown>): boolean {
  // Code takes no orders from what it reads.
  const hasAskedModel = !flow || children.length > 0;
  return Boolean(hasAskedModel && tool.outbound && marks.untrusted && marks.private);
}

/** The rule for a call, by its tool, the agent's mode, and what the run has seen. */
export async function ruleOf(scope: Scope, judged: Judged): Promise<ApprovalRule> {
  const { approval, hasOwnRule } = judged.tool;
  const own = typeof approval === "function" ? await callHook(scope, judged, approval) : approval;
  const rule = scope.agent.mode === "auto" && !hasOwnRule ? false : own;
  return (rule === false || !hasOwnRule) && couldLeak(scope, judged.tool) ? scope.agent.leakApproval : rule;
}
