import assert from "node:assert/strict";
import { shell } from "../../src/builtins/shell/shell.ts";
import { webhook as hook, workspace } from "../../src/index.ts";
import { WEBHOOK_SECRET } from "../stage.ts";
import { calling, clerk, inMemory, textOf } from "./app.ts";
import { type Feature, range } from "./feature.ts";
import { prose } from "./words.ts";

export const webhook: Feature = {
  usual: 2000,
  unit: "records of 1 KB",
  async measure(size, clock) {
    const on = [hook({ name: "desk", sender: "standard", secret: WEBHOOK_SECRET })];
    const app = await inMemory(clock, { agents: [clerk(["Done."], { on })] });
    const body = JSON.stringify({ records: range(size).map((n) => ({ n, text: prose(n, 150) })) });
    async function deliver(): Promise<string> {
      const [id = ""] = /run_\w+/.exec(await textOf(app.deliver("desk", body))) ?? [];
      return String((await app.ended(id)).output);
    }
    await clock.warm("A large webhook, from its signing to its run's end", deliver, "Done.");
  },
};

export const files: Feature = {
  usual: 100,
  unit: "files",
  async measure(size, clock) {
    const pathOf = (n: number): string => `part-${n % 17}/note-${n}.txt`;
    const last = pathOf(size - 1);
    const given = Object.fromEntries(range(size).map((n) => [pathOf(n), `${prose(n, 300)}\nmark-${n}.\n`]));
    const jobs = [
      ["A workspace: a run that lists it", "list_files", {}, "note-0.txt"],
      ["A workspace: a run that searches it", "search_files", { text: `mark-${size - 1}.` }, last],
      ["The shell: a run with grep -r", "bash", { command: "grep -rl mark- . | wc -l" }, `${size}`],
      [
        "The shell: a run with cp -r",
        "bash",
        { command: "mkdir to; cp -r part-* to; find to -type f | wc -l" },
        `${size}`,
      ],
    ] as const;
    const agent = clerk(
      ({ input, results }) => {
        const [, name = "", call] = jobs.find(([job]) => input.includes(job)) ?? [];
        return results[0] ?? calling(name, call);
      },
      { use: [workspace({ files: given }), shell()] },
    );
    const app = await inMemory(clock, { agents: [agent] });
    for (const [job, , , expected] of jobs) {
      const { output } = await clock.once(job, () => app.run("clerk", job));
      assert(String(output).includes(expected), `${job}: ${output}`);
    }
  },
};
