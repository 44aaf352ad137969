import type { Command } from "commander";
import { collect, examples, remote } from "./options.ts";

export function addApprovals(program: Command): void {
  const approvals = program
    .command("approvals")
    .description("see what waits for a person, and decide it")
    .addHelpText(
      "after",
      examples(
        "approvals show <approval>",
        "approvals approve <approval>                     # shows it, and asks",
        `approvals approve <approval> --digest <digest> --input '{"usd": 20}'`,
        "approvals approve <approval> --digest <digest> --except 2,5",
      ),
    );
  const load = (): Promise<typeof import("./approvals.ts")> => import("./approvals.ts");
  const deciding = (usage: string, description: string): Command =>
    remote(approvals, usage, description)
      .option("--digest <digest>", "the digest that `show` printed; needed unless you confirm on a terminal")
      .option("--note <text>", "for the model and the record");

  remote(approvals, "list", "list the open approvals (the default)")
    .option("--agent <name>", "only this agent's")
    .option("--run <id>", "only this run's")
    .action(async (options) => (await load()).list(options));
  remote(approvals, "show <approval>", "print an approval in full, with its digest").action(
    async (id, options) => (await load()).showApproval(id, options),
  );
  deciding("approve <approval>", "approve a call, a table of calls, or more budget")
    .option("--input <json>", "run it with these arguments instead: JSON, or a file that holds it")
    .option("--except <rows>", "leave these rows of a table out, by number or digest: 2,5", collect)
    .action(async (id, options) => (await load()).decide(id, "approve", options));
  deciding("answer <approval> <text>", "answer an agent's question").action(async (id, answer, options) =>
    (await load()).decide(id, "answer", { ...options, answer }),
  );
  for (const [decision, description] of [
    ["deny", "deny it"],
    ["happened", "say that a write of unknown outcome happened"],
    ["not_happened", "say that it did not, so that it is tried again"],
  ] as const) {
    deciding(`${decision.replace("_", "-")} <approval>`, description).action(async (id, options) =>
      (await load()).decide(id, decision, options),
    );
  }
}
