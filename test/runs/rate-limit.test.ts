import { expect, test } from "vitest";
import { z } from "zod";
import { calls, clerk, spyTool } from "../support/apps.ts";

test("a tool's rate limit holds across runs in any window, for each key", async () => {
  const rateLimit = { calls: 2, per: "10m", key: ({ customer }) => customer };
  const send = spyTool("send", { approval: false, rateLimit });
  const app = await clerk({
    context: z.object({ customer: z.string() }),
    tools: [send],
    script: [calls("send"), "Done."],
  });
  const ids = await Promise.all([..."aaaaaaab"].map((customer) => app.start({ customer })));

  let runs = await Promise.all(ids.map(app.settled));
  expect(runs.at(-1).status).toBe("succeeded");
  expect(runs.find((run) => run.waiting).waiting.reason).toBe("send: its rate limit is reached");
  while (runs.some((run) => !run.endedAt)) {
    await app.advance("100s");
    runs = await Promise.all(ids.map(app.settled));
  }

  const times = send.spy.mock.calls.flatMap(([, call]) =>
    call.context.customer === "a" ? [call.startedAt.getTime()] : [],
  );
  expect(times).toHaveLength(7);
  for (const [n, time] of times.slice(2).entries()) expect(time - times[n]).toBeGreaterThanOrEqual(600_000);
});

test("a rate limit lets as many reads of one turn through as fit", async () => {
  const look = spyTool("look", { effect: "read", rateLimit: { calls: 2, per: "1h" } });
  const app = await clerk({
    tools: [look],
    script: [calls(["look", { n: 1 }], ["look", { n: 2 }], ["look", { n: 3 }]), "Done."],
  });
  const { id } = await app.go();
  expect(look.spy).toHaveBeenCalledTimes(2);
  await app.advance("2h");
  expect(await app.settled(id)).toMatchObject({ status: "succeeded", usage: { toolCalls: 3 } });
});
