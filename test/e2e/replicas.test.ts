import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { hmacSha256 } from "../../src/util/hash.ts";
import { deploy } from "../support/deployment.ts";
import { pay, payerOn } from "../support/paying.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { STACKS, useServices } from "../support/stacks.ts";

/** What Inngest sends to run a function's first step. */
async function requestStep({ url, env }, runId) {
  const fnId = `${env.APP_NAME}-payer-resume`;
  const event = { data: { agent: "payer", runId, to: fnId }, name: "belay/run.woken" };
  const body = JSON.stringify({
    ctx: { attempt: 0, run_id: "again" },
    event,
    events: [event],
    steps: {},
    version: 2,
  });
  const time = Math.round(Date.now() / 1000);
  const key = env.INNGEST_SIGNING_KEY.replace(/^signkey-\w+-/, "");
  const signature = Buffer.from(await hmacSha256(Buffer.from(key), Buffer.from(body + time))).toString("hex");
  const headers = { "x-inngest-signature": `t=${time}&s=${signature}` };
  const [step] = await (
    await fetch(`${url}/api/inngest?fnId=${fnId}&stepId=step`, { method: "POST", headers, body })
  ).json();
  return step.data;
}

describe.skipIf(!available("redis-server", "minio"))(`two replicas, ${STACKS.node.name}`, () => {
  const services = useServices();

  /** The engine sends its requests to the first, since both give its address as the public one. */
  async function replicas(options) {
    const first = await payerOn(STACKS.node, services, options);
    const second = await deploy("payer.ts", first.app.env);
    onTestFinished(second.stop);
    return { ...first, second };
  }

  test("a write that runs far longer than the lease is one call, whatever else asks for a step", async () => {
    const reply = Promise.withResolvers();
    const { app, second, paid } = await replicas({ hold: () => reply.promise });
    const id = await app.start("payer", [pay("ann")]);
    await until(() => paid().length === 1);
    for (let round = 0; round < 6; round++) {
      expect(await Promise.all([requestStep(app, id), requestStep(second, id)])).toEqual(["busy", "busy"]);
      await sleep(4000);
    }
    reply.resolve();
    expect((await app.ended(id)).report.done).toMatchObject([{ confirmedBy: "the tool" }]);
    expect(paid()).toEqual(["ann"]);
    expect((await app.trace(id)).map(({ type }) => type)).not.toContain("worker.lost");
  });

  test("runs A and B are going, and the other replica cancels A: A starts nothing more, and B finishes", async () => {
    const reply = Promise.withResolvers();
    const { app, second, paid } = await replicas({ hold: () => reply.promise });
    const a = await app.start("payer", [pay("a1"), pay("a2")]);
    const b = await app.start("payer", [pay("b1"), pay("b2")]);
    await until(() => paid().length === 2);
    await second.api(`/runs/${a}/cancel`, {});
    reply.resolve();
    expect([(await second.ended(a)).status, (await second.ended(b)).status]).toEqual([
      "cancelled",
      "succeeded",
    ]);
    expect(paid().sort()).toEqual(["a1", "b1", "b2"]);
  });

  test("a worker that is paused past its lease writes nothing when it wakes", async () => {
    const reply = Promise.withResolvers();
    const { app, second, paid } = await replicas({ hold: ({ to }) => to === "ann" && reply.promise });
    const id = await app.start("payer", [pay("ann"), pay("bo")]);
    await until(() => paid().length === 1);
    app.server().signal("SIGSTOP");
    reply.resolve();
    await until(async () => (await requestStep(second, id)) === "ended");
    const trace = await second.trace(id);

    app.server().signal("SIGCONT");
    await app.ended(await app.start("payer", [pay("cy")]));
    expect(await app.trace(id)).toEqual(trace);
    expect(paid()).toEqual(["ann", "bo", "cy"]);
  });
});
