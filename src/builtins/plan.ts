import { z } from "zod";
import type { ApprovalRule } from "../approvals/rule.ts";
import { type Capability, capability } from "../capabilities/capability.ts";
import type { RunInfo } from "../capabilities/run-info.ts";
import { checkOptions, options } from "../definitions/check.ts";
import { changesWorld, type ToolOptions, tool } from "../definitions/tool.ts";

export interface PlanOptions {
  /** Who approves the plan. Until they have, writes are refused. */
  approval?: ApprovalRule;
}

const planInput = z.object({
  steps: z
    .array(
      z.object({
        // One line, so that a step can't pass for several in front of an approver.
        text: z.string().trim().max(500).regex(/^.+$/, "Give one line of text."),
        status: z.enum(["pending", "in_progress", "done"]).default("pending"),
      }),
    )
    .min(1)
    .max(50),
});

type PlanInput = z.infer<typeof planInput>;

/** What a run shows under `plan`. */
export interface Plan extends PlanInput {
  approved?: boolean;
}

// The rule itself is checked by `defineApp`, which knows the people.
const planOptions = options({ approval: z.custom<ApprovalRule>().default(false) });

const planOf = (run: RunInfo<unknown>): Plan | undefined => run.state.get("plan") as Plan | undefined;

const outline = (plan: PlanInput | undefined): string =>
  plan?.steps.map(({ text }, index) => `${index + 1}. ${text}\n`).join("") ?? "";

function keep(run: RunInfo<unknown>, plan: Plan): string {
  run.state.set("plan", plan, { shown: true });
  const done = plan.steps.filter(({ status }) => status === "done").length;
  return `The plan is ${plan.approved ? "approved" : "saved"}, with ${done} of ${plan.steps.length} steps done.`;
}

const planTool = (given: Omit<ToolOptions<PlanInput, unknown>, "input">) =>
  tool<PlanInput, unknown>({ effect: "local", private: false, input: planInput, ...given });

/** Gives an agent a to-do list that is shown with its run. With `approval`, it must plan before it acts. */
export function plan(given: PlanOptions = {}): Capability<unknown> {
  const { approval } = checkOptions("plan", planOptions, given);
  return approval === false ? toDoList() : planThenExecute(approval);
}

function toDoList(): Capability<unknown> {
  const update = planTool({
    name: "update_plan",
    description: "Replace your to-do list. Give every step, each time.",
    run: (input, call) => keep(call, input),
  });
  return capability<unknown>({
    name: "plan",
    instructions:
      "For work of several steps, keep a to-do list with update_plan, and tick steps off as you go.",
    tools: [update],
  });
}

function planThenExecute(approval: ApprovalRule): Capability<unknown> {
  const propose = planTool({
    name: "propose_plan",
    description: "Ask for approval of a plan, or of a change to its steps. Give every step.",
    approval,
    preview: (input, call) =>
      planOf(call) ? { before: outline(planOf(call)), after: outline(input) } : { text: outline(input) },
    run: (input, call) => keep(call, { ...input, approved: true }),
  });
  const update = planTool({
    name: "update_plan",
    description: "Tick off steps of the approved plan. Give every step, with its text unchanged.",
    allow(input, call) {
      const current = planOf(call);
      if (!current?.approved) return "No plan is approved yet. Call propose_plan.";
      return (
        outline(current) === outline(input) ||
        `To change the steps, call propose_plan. The approved ones are:\n${outline(current)}`
      );
    },
    run: (input, call) => keep(call, { ...input, approved: true }),
  });
  return capability<unknown>({
    name: "plan",
    instructions:
      "Look into the task, then call propose_plan. You can change nothing outside this run until a person has approved the plan. Then keep to it, and tick steps off with update_plan.",
    tools: [propose, update],
    beforeTool: (call, { effect }) =>
      !changesWorld(effect) ||
      planOf(call)?.approved === true ||
      "A person must approve your plan first. Call propose_plan.",
  });
}
