import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { caseText } from "../../node/evals/case-file.ts";
import { sourceAt } from "../../node/evals/deployed.ts";
import { recordCase } from "../../node/evals/record.ts";
import { createClient } from "../../src/http/client.ts";
import { until } from "../../test/support/process.ts";
import { type Feature, range } from "./feature.ts";
import { commandIn, SECRETS } from "./served.ts";
import { prose } from "./words.ts";

export const evals: Feature = {
  usual: 10,
  unit: "cases",
  isServed: true,
  async measure(size, clock) {
    const command = commandIn(clock);
    const api = createClient({ url: await command.serve(), token: SECRETS.BELAY_API_TOKEN });
    mkdirSync(join(command.cwd, "evals"));
    await Promise.all(
      range(size).map(async (n) => {
        const { id } = await api("POST /runs", { body: { agent: `clerk-${n % 5}`, input: prose(n, 40) } });
        await until(async () => (await api("GET /runs/:id", { id })).endedAt);
        const { recorded } = await recordCase(sourceAt(api), id);
        writeFileSync(join(command.cwd, `evals/case-${n}.yaml`), caseText(recorded));
      }),
    );
    const said = await clock.once("`belay eval`, with three tries of each", command.run("eval"));
    assert.equal(said.match(/3\/3 .* passed/g)?.length, size, said);
  },
};

export const startup: Feature = {
  usual: 5,
  unit: "agents",
  isServed: true,
  async measure(size, clock) {
    const env = { AGENTS: String(size) };
    const command = commandIn(clock, env);
    await command.serve();
    await clock.warm("`belay --help`", command.run("--help"), "Usage: belay");
    await clock.warm("`belay agents`", command.run("agents"), `clerk-${size - 1}`);
    await clock.warm("`belay serve`, until it listens", () => commandIn(clock, env).serve(), "http://");
  },
};
