import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { realInngest } from "../support/engine.ts";
import { CLI, ROOT, scratchFolder, until } from "../support/process.ts";
import { available } from "../support/services.ts";
import { deployOn, STACKS, useServices } from "../support/stacks.ts";

const APP = "../../triggers/app.ts";
const script = () => ({ text: "Done." });
const ended = (app, agent, count = 1) =>
  until(async () => {
    const runs = (await app.api("/runs")).items.filter((run) => run.agent === agent && run.endedAt);
    return runs.length >= count && runs.toReversed();
  });

test("belay send takes a file, a pipe or an argument, and says what became of it", async () => {
  const [app, folder] = [await deployOn(STACKS.embedded, {}, APP, script), scratchFolder()];
  onTestFinished(folder.remove);
  const send = (args, input = "") => {
    const common = ["--config", join(ROOT, "test/triggers/app.ts"), "--url", `${app.url}/`];
    const options = { cwd: folder.path, env: { APP_NAME: "sender" }, input, encoding: "utf8" };
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      [CLI, "send", ...args, ...common],
      options,
    );
    return `${stdout}${stderr}exit ${status}`;
  };
  const saved = '\uFEFF{\r\n  "n": 12345678901234567890\r\n}\r\n';
  writeFileSync(join(folder.path, "utf8.json"), saved);

  const [, id] = /^202 .*\nclerk: started (\w+)\.\nexit 0$/.exec(
    send(["charges", "utf8.json", "--id", "evt_1"]),
  );
  expect((await app.trace(id))[0].input.text).toContain('"n":12345678901234567890');
  expect(send(["charges", "--id", "evt_1"], Buffer.from(saved, "utf16le"))).toContain(
    `duplicate of the delivery for ${id}`,
  );
  expect(send(["issues", "{}", "--topic", "push"])).toMatch(/filtered by `topics`.*exit 0/s);
  expect(send(["issues", "{oops"])).toMatch(/^400 .*not valid JSON.*exit 1/s);
  expect(send(["isues", "{}"])).toMatch(/Its webhooks are: issues, charges\.\nexit 1/);
});

test("embedded, an event that was accepted outlasts a crash", async () => {
  const app = await deployOn(STACKS.embedded, {}, APP, script);
  const { id } = await app.api("/events", { name: `${app.env.APP_NAME}/order.paid` });
  await app.kill();
  await app.restart();
  expect(await ended(app, "auditor")).toMatchObject([{ trigger: { id: `${id}:finished` } }]);
});

describe.skipIf(!available("redis-server", "minio"))("on shared services", () => {
  const services = useServices();

  test(`${STACKS.workerd.name}: slots and events start runs, once each`, { timeout: 120_000 }, async () => {
    const app = await deployOn(STACKS.workerd, services, APP, script, { SCHEDULE: "*/2 * * * * *" });
    const paid = { name: `${app.env.APP_NAME}/order.paid`, id: "e1", data: { order: "A" } };
    const { INNGEST_BASE_URL, INNGEST_EVENT_KEY } = app.env;
    // The driver routes only Belay's own events.
    const send = realInngest()
      ? () =>
          fetch(`${INNGEST_BASE_URL}/e/${INNGEST_EVENT_KEY}`, { method: "POST", body: JSON.stringify(paid) })
      : () => app.api("/events", paid);
    await Promise.all([send(), send()]);

    await ended(app, "auditor");
    const slots = (await ended(app, "timed", 3)).map(({ trigger }) => trigger.slot);
    expect(new Set(slots).size).toBe(slots.length);
    expect(await ended(app, "clerk")).toMatchObject([{ trigger: { kind: "event", id: "e1" } }]);
    expect((await app.api("/deliveries?trigger=timed")).items).toContainEqual(
      expect.objectContaining({ outcome: "started", trigger: { kind: "cron", name: "timed", id: slots[0] } }),
    );
  });
});
