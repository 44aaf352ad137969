import { type Agent, agent, webhook, workflow } from "belay-agents";
import type { GitRepo } from "belay-agents/coding";
import { z } from "zod";

const REPAIRS = 2;
const issue = z.object({ number: z.int(), title: z.string(), body: z.string().nullable() });

export interface FactoryOptions {
  repo: GitRepo;
  /** Any agent that works on `repo`. */
  coder: Agent<string>;
  tests: [command: string, ...args: string[]];
  secret: string | undefined;
}

/** From an issue to a commit on a new branch: the workflow, and the agents that it calls. */
export function factory({ repo, coder, tests, secret }: FactoryOptions): Agent[] {
  const planner = agent({
    name: "planner",
    model: "gpt-5.5",
    instructions: "Read the code that the issue is about. Plan the change and its tests, in a few steps.",
    use: [repo.tools({ readOnly: true })],
    budget: { usd: 0.5 },
  });
  const reviewer = agent({
    name: "reviewer",
    model: "gpt-5.5",
    instructions:
      "Review the diff against the issue. List only what must be fixed, such as a test that was weakened.",
    use: [repo.tools({ readOnly: true })],
    output: z.object({ problems: z.array(z.string()) }),
    budget: { usd: 0.5 },
  });
  const commit = repo.commit();

  const fix = workflow({
    name: "factory",
    input: issue,
    tools: [commit],
    // An agent that reports no cost is charged its whole budget, so leave room for that in every round.
    budget: { usd: 10, turns: 150, toolCalls: 500, time: "2h" },
    on: [
      webhook({
        name: "github",
        sender: "github",
        secret,
        topics: ["issues.labeled"],
        payload: z.object({ issue, label: z.object({ name: z.string() }) }),
        // Anyone can open an issue, but only the project's own people can label one.
        when: ({ label }) => label.name === "belay",
        input: ({ issue }) => issue,
      }),
    ],
    async run(issue, step) {
      const plan = await step.agent("plan", planner, issue);

      /** What is wrong with the work. The coder's own account of it plays no part. */
      async function judge(round: number): Promise<string[]> {
        const diff = await step.run(`diff ${round}`, (run) => repo.diff(run));
        if (!diff) return ["Nothing was changed."];
        const { ok, output } = await step.run(
          `test ${round}`,
          async (run) => {
            const result = await repo.run(run, tests, { timeout: "10m" });
            await run.files.write(`tests-${round}.log`, result.output);
            return result;
          },
          { timeout: "15m" },
        );
        if (!ok) return [`The tests failed:\n${output}`];
        return (await step.agent(`review ${round}`, reviewer, { issue, diff })).problems;
      }

      let problems: string[] = [];
      for (let round = 0; round <= REPAIRS; round++) {
        await step.agent(round === 0 ? "implement" : `repair ${round}`, coder, { issue, plan, problems });
        problems = await judge(round);
        if (problems.length > 0) continue;
        const message = `${issue.title}\n\nFixes #${issue.number}.`;
        return step.tool(commit, { branch: `belay/issue-${issue.number}`, message });
      }
      throw new Error(`It is still not right after ${REPAIRS} repairs. ${problems.join("\n")}`);
    },
  });
  return [fix, planner, coder, reviewer];
}
