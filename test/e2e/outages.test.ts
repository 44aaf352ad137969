import { describe, expect, test } from "vitest";
import { pay, payerOn } from "../support/paying.ts";
import { until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { STACKS, useServices } from "../support/stacks.ts";

describe.skipIf(!available("redis-server", "minio"))(STACKS.node.name, () => {
  const services = useServices();

  test("while Redis is down, new runs are refused and a known outcome is kept", async () => {
    const reply = Promise.withResolvers();
    const { app, paid } = await payerOn(STACKS.node, services, { hold: () => reply.promise });
    const id = await app.start("payer", [pay("ann"), pay("bo")]);
    await until(() => paid().length === 1);
    await services.redis.halt();
    reply.resolve();
    expect((await app.request("/runs", { agent: "payer", input: "[]" })).status).toBe(503);
    expect((await fetch(`${app.url}/healthz`)).status).toBe(503);
    await app.server().printed(/Could not renew a lease/);

    await services.redis.resume();
    await until(async () => (await fetch(`${app.url}/healthz`)).ok);
    expect((await app.ended(id)).report.done).toMatchObject([
      { confirmedBy: "the tool" },
      { confirmedBy: "the tool" },
    ]);
    expect(paid()).toEqual(["ann", "bo"]);
  });

  test("while the bucket is down, runs finish or wait, and no trace or result is lost", async () => {
    const { app } = await payerOn(STACKS.node, services);
    await services.minio.halt();
    const small = await app.start("payer", [pay("ann")]);
    const large = await app.start("payer", [["balance", { bytes: 100_000 }]]);
    expect((await app.ended(small)).status).toBe("succeeded");
    const trace = await app.trace(small);
    await app.runWhen(large, (run) => run.waiting?.for === "retry");

    await services.minio.resume();
    expect((await app.ended(large)).output).toContain("the start of 100000 bytes");
    await services.redis.halt();
    await services.redis.resume();
    await until(async () => (await fetch(`${app.url}/healthz`)).ok);
    expect(await app.trace(small)).toEqual(trace);
  });
});
