import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calling, project } from "./setup.ts";

test.concurrent("with nothing listening, a run happens in the command, and goes on once the app is served", async ({
  onTestFinished,
}) => {
  const shop = await project();
  onTestFinished(shop.remove);
  const { code, stdout, stderr } = await shop.cli("run", "clerk", calling("refund", { usd: 1 }), "--json");
  expect([code, stderr]).toEqual([
    5,
    expect.stringMatching(/config says hello[\s\S]*goes on when you start it/),
  ]);
  const { id, report } = JSON.parse(stdout);

  const server = await shop.serve();
  const follower = shop.start(["runs", "follow", id, "--wait"]);
  await follower.printed(/waiting/);
  await server.kill();
  await follower.printed(/does not answer/);
  await shop.serve();
  const { approval } = await shop.json("approvals", "show", report.needsYou[0].approvalId);
  await shop.cli("approvals", "approve", approval.id, "--digest", approval.digest);
  const followed = await follower.ended;
  expect(followed).toMatchObject({ code: 0, stdout: expect.stringContaining("done: refund") });
  expect(followed.stderr.match(/calls refund/g)).toHaveLength(1);
});

test.concurrent("it says what to do where the app can't run in the command", async ({ onTestFinished }) => {
  const shop = await project();
  onTestFinished(shop.remove);
  writeFileSync(join(shop.path, "in.txt"), "Hi.");
  for (const [args, env, message] of [
    [["run", "clerk", "in.txt"], { SHOP_CRON: "1" }, /schedules.*\nStart it with belay dev/],
    [["run", "clerk", "in.txt", "--config", "nope.ts"], {}, /There is no .*nope.ts/],
    [["run", "clerk", "in.txt", "--no-wait"], {}, /Can't reach.*belay dev/],
    [["run", "clerk", "in.txt", "--url", shop.url], {}, /Can't reach/],
    [["runs"], {}, /Can't reach/],
  ])
    expect(await shop.start(args, { env }).ended).toMatchObject({
      code: 7,
      stderr: expect.stringMatching(message),
    });
});

test.concurrent("Ctrl-C lets a call in the command's own app finish, and its key finds the run again", async ({
  onTestFinished,
}) => {
  const shop = await project();
  onTestFinished(shop.remove);
  const args = ["run", "clerk", calling("hold", { file: "late" }), "--key", "k", "--json"];
  const program = shop.start(args);
  await program.printed(/(?=[\s\S]*calls hold)[\s\S]*Holding/);
  program.child.kill("SIGINT");
  await program.printed(/Stopping/);
  writeFileSync(join(shop.path, "late"), "");
  const { code, stdout } = await program.ended;
  expect(code).toBe(130);
  const again = JSON.parse((await shop.cli(...args)).stdout);
  expect(again).toMatchObject({ id: JSON.parse(stdout).id, status: "succeeded", usage: { toolCalls: 1 } });
});
