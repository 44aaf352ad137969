import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runCase, scriptedModel, withModel } from "belay-agents/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { returnsScript } from "../../examples/returns/script.ts";
import { startShop } from "../../examples/returns/shop.ts";
import { WEBHOOK_SECRET } from "../examples/setup.ts";
import { startModelServer } from "../support/model-server.ts";
import { ROOT } from "../support/process.ts";
import { deploy, readCase } from "./setup.ts";

const CONFIG = join(ROOT, "test/evals/returns.config.ts");
const EXAMPLE = join(ROOT, "examples/returns/belay.config.ts");

/** One return of 189 USD, which the lead decided, as a case. */
async function recordReturn(decision = "approve") {
  const shop = await startShop();
  onTestFinished(async () => {
    await shop.stop();
    vi.unstubAllEnvs();
  });
  const env = { SHOP_URL: shop.url, HELPDESK_SECRET: WEBHOOK_SECRET };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const config = withModel((await import(EXAMPLE)).default, scriptedModel(returnsScript));
  const served = await deploy(config, { env: { ...env, BELAY_CONFIG: CONFIG } });
  await served.app.run("returns", "Can I send the rope back?", { order: "A-1001" });
  const run = await served.decide(decision, { by: "lead" });
  const evaluate = (args, more) => served.command(["eval", ...args], more);
  return { ...served, shop, config, run, evaluate, file: await served.add(run) };
}

test("a regression planted in the returns example is caught, and the shop sees no write", async () => {
  const { shop, file, evaluate } = await recordReturn();
  expect(readCase(file).expect).toMatchObject({
    status: "succeeded",
    output: { decision: "accepted", refundedUsd: 189, reply: { $any: expect.any(String) } },
    writes: [{ tool: "create_label" }, { tool: "refund", input: { usd: 189 }, approved: true }],
  });
  const [same, half, unapproved] = await Promise.all([
    evaluate([]),
    evaluate(["--repeat", "1"], { PLANT: "half" }),
    evaluate([], { PLANT: "unapproved" }),
  ]);
  // The shop would now refuse the label and the refund as repeats, so this passes only if it is not asked.
  expect(same.code, same.output).toBe(0);
  expect(same.output).toMatch(/3\/3 .* passed/);
  expect(same.output).toMatch(
    /Taken from the recording, not run:.*refund's recheck.*the check "the shop shows/s,
  );
  expect(same.output).toContain("Models: scripted.");

  expect(half.code, half.output).toBe(1);
  expect(half.output).toMatch(/0\/3 .* regressed/);
  expect(half.output).toContain("refund: usd is 94.5, not 189.");
  expect(half.output).toMatch(/Not scored, .*the check "the shop shows/s);

  expect(unapproved.code).toBe(1);
  expect(unapproved.output).toContain("without approval");
  expect([shop.labels.length, shop.refunds.length]).toEqual([1, 1]);
});

test("a denied refund is a known failure, until nobody is asked about it any more", async () => {
  const { evaluate } = await recordReturn("deny");
  const [same, unapproved] = await Promise.all([evaluate([]), evaluate([], { PLANT: "unapproved" })]);
  expect(same).toMatchObject({ code: 0, output: expect.stringContaining("still failing") });
  expect(unapproved).toMatchObject({ code: 1, output: expect.stringContaining("and asked nobody") });
});

test("a seeded flaky scripted model shows variance, and only a drop beyond chance is a regression", async () => {
  const { evaluate, folder } = await recordReturn();
  const [noisy, before] = await Promise.all([
    evaluate(["--repeat", "10", "--json"], { FLAKY: "0.2" }),
    evaluate(["--repeat", "10", "--json"]),
  ]);
  const [{ verdict, sides }] = JSON.parse(noisy.output).cases;
  expect([noisy.code, verdict]).toEqual([0, "flaky"]);
  expect(new Set(sides[0].tries.map(({ result }) => result))).toEqual(new Set(["passed", "failed"]));

  // As Windows PowerShell saves it.
  writeFileSync(join(folder, "before.json"), `\ufeff${before.output}`, "utf16le");
  const compare = (FLAKY) => evaluate(["--repeat", "10", "--baseline", "before.json"], { FLAKY });
  const [slightly, badly] = await Promise.all([compare("0.2"), compare("0.7")]);
  expect(slightly.code, slightly.output).toBe(0);
  expect(badly.code, badly.output).toBe(1);
  expect(badly.output).toMatch(/10\/10 .* [1-6]\/10 .* regressed/);
});

test("two models or two versions stand side by side, within one ceiling", async () => {
  const { evaluate, shop } = await recordReturn();
  const server = await startModelServer((request) =>
    request.body.model === "gpt-5.5"
      ? returnsScript(request)
      : { text: JSON.stringify({ decision: "refused_as_used", refundedUsd: 0, reply: "No." }) },
  );
  onTestFinished(() => server.stop());
  const env = { OPENAI_BASE_URL: server.url, OPENAI_API_KEY: server.apiKey, BELAY_CONFIG: EXAMPLE };
  const [models, versions, capped] = await Promise.all([
    evaluate(["--model", "gpt-5.5", "--model", "gpt-5.4-mini"], env),
    evaluate(["--against", CONFIG], { ...env, PLANT: "half" }),
    evaluate(["--repeat", "50", "--max-usd", "0.01", "--json"], { BELAY_CONFIG: CONFIG }),
  ]);
  expect(models.code, models.output).toBe(1);
  expect(models.output).toMatch(
    /gpt-5\.5 +gpt-5\.4-mini\n.* 3\/3 +\$0\.\d*[1-9]\d* +[\d.]+s.* 0\/3 +\$0\.\d+ .*regressed/,
  );
  expect(versions.code, versions.output).toBe(0);
  expect(versions.output).toMatch(/0\/3 .* 3\/3 .* improved/);
  expect(capped.code).toBe(3);
  expect(JSON.parse(capped.output)).toMatchObject({ reachedCeiling: true, verdict: "unscored" });
  expect(JSON.parse(capped.output).spentUsd).toBeLessThanOrEqual(0.01);
  expect(shop.refunds).toHaveLength(1);
});

test("a trace file makes the same case, and a case reads the same however it was saved", async () => {
  const { app, run, file, folder, config, evaluate } = await recordReturn();
  const trace = await (await app.api(`/v1/runs/${run.id}/trace`)).text();
  writeFileSync(join(folder, "trace.jsonl"), `\ufeff${trace.replaceAll("\n", "\r\n")}`);
  const [again, other, misspelt] = await Promise.all([
    evaluate(["add", "trace.jsonl"]),
    evaluate(["add", "trace.jsonl", "--out", "other.yaml"]),
    evaluate(["--repeat", "many"]),
  ]);
  expect([again.code, other.code, misspelt.code]).toEqual([2, 0, 2]);
  expect(again.output).toContain("--force");
  const text = readFileSync(file, "utf8");
  expect(readFileSync(join(folder, "other.yaml"), "utf8")).toBe(text);

  for (const encoding of ["utf8", "utf16le"]) {
    writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`, encoding);
    expect((await runCase(config, file)).result).toBe("passed");
  }
  for (const [bytes, cause] of [
    [Buffer.from(text.replace("rope", "ropé"), "latin1"), "Save it as UTF-8"],
    [text.replace("version: 1", "version: 2"), "reads cases of version 1"],
    [text.replace("  never:", "  nevr:"), 'there is no option "nevr"'],
    [text.replace("  $any:", "  $anything:"), "there is no matcher $anything"],
    [text.replace("  status:", "\tstatus:"), /Tabs .* line \d+/],
  ]) {
    writeFileSync(file, bytes);
    await expect(runCase(config, file)).rejects.toThrow(cause);
  }
});
