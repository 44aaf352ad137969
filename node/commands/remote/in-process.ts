import { type Client, createClient } from "../../../src/http/client.ts";
import { readSettings } from "../../../src/settings.ts";
import { triggersOf } from "../../../src/triggers/listeners.ts";
import { describeError } from "../../../src/util/text.ts";
import { findConfig, loadApp } from "../../config.ts";
import { devSecrets } from "../../dev-secrets.ts";
import { start } from "../../index.ts";
import { withOutbox } from "../../outbox.ts";
import { dataDir, ensureDataDir } from "../../storage.ts";
import { addressOf } from "./connect.ts";
import { Failure, isSetupError } from "./exit.ts";
import { claimStdout, note } from "./output.ts";

const SLOW_CLOSE_MS = 300;

interface Started {
  app: Client;
  close(): Promise<void>;
}

/** Starts the config's app on its own embedded data, with no port. The store's lock keeps a second app out. */
export async function startInProcess(config: string): Promise<Started> {
  const url = addressOf();
  const decline = (why: string): Failure =>
    new Failure(
      "unreachable",
      `Nothing listens at ${url}, and the app can't run inside this command. ${why}\nStart it with belay dev or belay serve, or give --url.`,
    );
  try {
    return await startOrDecline(config, url, decline);
  } catch (error) {
    throw isSetupError(error) ? decline(error.message) : error;
  }
}

async function startOrDecline(
  config: string,
  url: string,
  decline: (why: string) => Failure,
): Promise<Started> {
  const { env } = process;
  findConfig(config);
  claimStdout();
  const outbox = !env.BELAY_API_TOKEN?.trim();
  if (outbox) for (const [name, value] of Object.entries(devSecrets(ensureDataDir(env)))) env[name] ||= value;
  env.BELAY_LOG_LEVEL ||= "warn";
  const { redis, inngest, apiToken: token } = readSettings(env, url);
  if (redis || inngest) throw decline("On Redis or Inngest, it would take on a deployment's other runs.");
  const definition = await loadApp(config);
  if (definition.agents.some((agent) => triggersOf("cron", agent).length > 0))
    throw decline("Its schedules would start runs of their own.");

  // One tool's stray promise must not cut off a write.
  process.on("unhandledRejection", (error) =>
    note(`A promise was rejected, and nothing awaited it: ${describeError(error)}`),
  );
  const notify = outbox ? withOutbox(dataDir(env), definition.notify) : definition.notify;
  const running = await start(definition, { listening: url, notify, outbox });
  note(`Nothing listens at ${url}, so the app in ${config} runs inside this command.`);
  const app = createClient({ url, token, fetch: (to, init) => running.fetch(new Request(to, init)) });
  async function close(): Promise<void> {
    const slow = setTimeout(
      note,
      SLOW_CLOSE_MS,
      "Stopping, once the calls that are under way have finished.",
    );
    await running.close().finally(() => clearTimeout(slow));
  }
  return { app, close };
}
