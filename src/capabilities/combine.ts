import { z } from "zod";
import type { ApprovalRule } from "../approvals/rule.ts";
import { type Secret, type SecretSources, secretOptions } from "../boundaries/secrets.ts";
import { checkUnique, fn, madeBy } from "../definitions/check.ts";
import type { Tool } from "../definitions/tool.ts";
import type { Model } from "../model/model.ts";
import { modelOption } from "../model/option.ts";
import { type Capability, capability, toolList } from "./capability.ts";

/** The options of an agent that say what it can do, and within which bounds. */
export interface HarnessOptions<Context> {
  /** A list, or a function of the run's context that returns one. */
  tools?: readonly Tool<Context>[] | ((context: Context) => readonly Tool<Context>[]);
  use?: readonly Capability<Context>[];
  /** "suggest" only proposes writes, "ask" (the default) keeps each tool's rule, and "auto" only rules that a tool states itself. */
  mode?: "suggest" | "ask" | "auto";
  /** Fails a run where it would have waited for a person. */
  unattended?: boolean;
  /** Who approves an outbound call once a run has seen untrusted and private content. The operator by default. */
  leakApproval?: Exclude<ApprovalRule, false>;
  secrets?: Record<string, Secret<Context>>;
  /** Takes over while the model is down. */
  fallbackModel?: string | Model;
  /** Writes the summaries for compaction. */
  summaryModel?: string | Model;
}

export const harnessOptions = {
  tools: z
    .union(
      [toolList, fn<(context: unknown) => Tool<unknown>[]>()],
      "make each with tool({ ... }), or give a function that returns them.",
    )
    .default([]),
  use: z.array(madeBy<Capability<unknown>>("capability")).default([]),
  mode: z.enum(["suggest", "ask", "auto"]).default("ask"),
  unattended: z.boolean().default(false),
  leakApproval: z
    .custom<ApprovalRule>(Boolean, "give true or a rule. To exempt a tool, set its outbound to false.")
    .default(true),
  secrets: secretOptions,
  fallbackModel: modelOption.optional(),
  summaryModel: modelOption.optional(),
};

type Given = z.infer<z.ZodObject<typeof harnessOptions>>;

export interface Harness extends Omit<Given, "tools"> {
  /** Those that do not depend on the run, its capabilities' among them. */
  tools: Tool<unknown>[];
  roles: Capability["roles"];
  modelSettings?: Record<string, unknown>;
}

/** Adds up an agent's own options and its capabilities. */
export function combine(agent: string, given: Given): Harness {
  const { tools } = given;
  const byContext =
    typeof tools === "function"
      ? [capability<unknown>({ name: "tools", tools: (run) => tools(run.context) })]
      : [];
  const use = [...byContext, ...given.use];
  const secrets = [given.secrets, ...use.map((each) => each.secrets)].flatMap((each) => Object.entries(each));
  const roles = use.flatMap((each) => each.roles);
  checkUnique(
    `agent "${agent}": the capability`,
    use.map(({ name }) => name),
  );
  checkUnique(
    `agent "${agent}": the secret`,
    secrets.map(([name]) => name),
  );
  checkUnique(
    `agent "${agent}": the role`,
    roles.map(({ name }) => name),
  );
  const settings = use.flatMap(({ modelSettings }) => Object.entries(modelSettings ?? {}));
  return {
    ...given,
    use,
    tools: [tools, ...use.map((each) => each.tools)].flatMap((list) =>
      typeof list === "function" ? [] : (list ?? []),
    ),
    secrets: Object.fromEntries(secrets) satisfies SecretSources,
    roles,
    modelSettings: settings.length > 0 ? Object.fromEntries(settings) : undefined,
  };
}
