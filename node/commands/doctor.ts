import { readSettings } from "../../src/settings.ts";
import { SECOND } from "../../src/util/duration.ts";
import { describeError, visible } from "../../src/util/text.ts";
import { withTimeout } from "../../src/util/time.ts";
import { loadApp } from "../config.ts";
import { blobChecks } from "../doctor/blobs.ts";
import type { Check, Finding, Setup } from "../doctor/check.ts";
import { inngestChecks } from "../doctor/inngest.ts";
import { mailChecks } from "../doctor/mail.ts";
import { modelChecks } from "../doctor/models.ts";
import { publicUrlChecks } from "../doctor/public-url.ts";
import { redact } from "../doctor/redact.ts";
import { redisChecks } from "../doctor/redis.ts";
import { slackChecks } from "../doctor/slack.ts";
import { storeChecks } from "../doctor/store.ts";
import { telemetryChecks } from "../doctor/telemetry.ts";
import type { ServeOptions } from "./serve.ts";

/** Each gives the checks for one service, or none if it is not set. */
const SERVICES: ((setup: Setup) => Check[])[] = [
  storeChecks,
  redisChecks,
  blobChecks,
  inngestChecks,
  modelChecks,
  slackChecks,
  mailChecks,
  telemetryChecks,
  publicUrlChecks,
];

/** Longer than the Redis store takes to give up by itself, with a better cause. */
const CHECK_TIMEOUT_MS = 12 * SECOND;

/** Tries each configured service, prints a line for each check, and exits with 1 if one failed. */
export async function doctor({ config, host, port }: ServeOptions): Promise<void> {
  const { env } = process;
  const app = await loadApp(config);
  const settings = readSettings(env, `http://${host.includes(":") ? `[${host}]` : host}:${port}`);
  const checks = SERVICES.flatMap((checksOf) => checksOf({ app, settings, env }));
  const width = Math.max(...checks.map(({ name }) => name.length));
  console.log("Trying each service. Each agent's model gets one small request, which costs a little.\n");

  let failures = 0;
  for (const { name, finding } of checks.map((check) => ({ name: check.name, finding: attempt(check) }))) {
    const { status, text } = await finding;
    if (status === "fail") failures++;
    console.log(
      `${status.padEnd(4)}  ${name.padEnd(width)}  ${visible(redact(text, env).replace(/\s+/g, " "))}`,
    );
  }
  const summary = failures > 0 ? `${failures} of ${checks.length} checks failed.` : "No check failed.";
  // The app's file, or a check that timed out, may hold a connection open.
  process.stdout.write(`\n${summary}\n`, () => process.exit(failures > 0 ? 1 : 0));
}

async function attempt({ run, onError, timeoutMs = CHECK_TIMEOUT_MS }: Check): Promise<Finding> {
  try {
    return await withTimeout(timeoutMs, run);
  } catch (error) {
    const cause = describeError(error).replace(/\.$/, "");
    // A SetupError has its own fix. By name, since the app may have loaded another copy of this package.
    const advice = Object(error).name === "SetupError" ? "" : ` ${onError.text}`;
    return { status: onError.status, text: `${cause}.${advice}` };
  }
}
