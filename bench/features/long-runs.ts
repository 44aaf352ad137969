import assert from "node:assert/strict";
import { calling, clerk, inMemory, ROOMY, textOf } from "./app.ts";
import type { Feature } from "./feature.ts";
import { timeRunPages } from "./run-pages.ts";
import { prose } from "./words.ts";

/** It waits for an approval in its last turn but one, and then stops for want of a turn. */
export const turns: Feature = {
  usual: 50,
  unit: "turns",
  async measure(size, clock) {
    const agent = clerk(
      ({ turn }) =>
        turn < size
          ? calling("look", { n: turn })
          : turn === size
            ? calling("pay", { n: turn, memo: "the last" })
            : "Done.",
      { budget: { ...ROOMY, turns: size } },
    );
    const app = await inMemory(clock, { agents: [agent] });
    const { id, usage } = await clock.once("A run of reads", () => app.run("clerk", prose(size, 40)));
    assert.equal(usage.turns, size);
    await timeRunPages(clock, app, { kind: "An open run", id, last: "the last" });

    for (const approval of await app.approvals()) await app.decide(approval, "approve");
    assert.equal((await app.settled(id)).status, "stopped");
    const continued = await clock.once("Continuing a run, to its end", async () => {
      await textOf(app.api(`/v1/runs/${id}/continue`, {}));
      return app.settled(id);
    });
    assert.equal(continued.output, "Done.");
    const mark = () => textOf(app.api(`/v1/runs/${id}/acceptance`, { accepted: false }));
    await clock.warm("Marking a run", mark, '"rejected"');
    await clock.warm("A finished run: its page", app.get(`/runs/${id}`), 'id="timeline"');
  },
};

export const compaction: Feature = {
  usual: 50,
  unit: "turns",
  async measure(size, clock) {
    const agent = clerk(
      ({ turn }) => (turn < size ? calling("look", { n: turn, words: 1500 }) : "Done."),
      {},
      { contextWindow: 32_000, summary: (transcript) => prose(transcript.length, 200) },
    );
    const app = await inMemory(clock, { agents: [agent] });
    const run = await clock.once("A run with compactions", () => app.run("clerk", prose(size, 40)));
    assert.equal(run.output, "Done.");
    const compactions = (await app.trace(run.id)).filter(({ type }) => type === "context.compacted");
    assert(compactions.length >= size / 25);
  },
};
