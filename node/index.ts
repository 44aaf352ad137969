import type { Notify } from "../src/channels/notify.ts";
import type { App } from "../src/definitions/app.ts";
import { type Env, SetupError } from "../src/definitions/setup-error.ts";
import { readSettings, type Settings } from "../src/settings.ts";
import { consoleLog, logFrom } from "../src/util/log.ts";
import { describeError } from "../src/util/text.ts";
import { startHost } from "./host.ts";
import { openMailer } from "./mailer.ts";
import { openBlobs, openStore } from "./storage.ts";
import { terminalLog } from "./terminal-log.ts";

export interface StartOptions {
  /** `process.env` by default. */
  env?: Env;
  /** The address that the server listens on. It stands in for an unset `BELAY_PUBLIC_URL`. */
  listening?: string;
  /** Replaces the app's own. */
  notify?: Notify;
  /** Lets `notify` stand in for any channel that is not set up, and logs for a terminal, as in `belay dev`. */
  outbox?: boolean;
}

export interface RunningApp {
  /** Serves every route. Mount it in any server that speaks `Request` and `Response`. */
  fetch(request: Request): Promise<Response>;
  settings: Settings;
  /** Lets the steps that are under way finish, and hands their runs on. */
  close(): Promise<void>;
}

const isWildcard = (url: string): boolean => ["0.0.0.0", "[::]"].includes(new URL(url).hostname);

/** Starts an app on Node, on the services that the environment names. */
export async function start(app: App, options: StartOptions = {}): Promise<RunningApp> {
  const { env = process.env, listening, notify = app.notify, outbox } = options;
  const settings = readSettings(env, listening);
  if ((notify || settings.slack || settings.mail) && isWildcard(settings.publicUrl)) {
    throw new SetupError(
      `Nobody can open a link to ${settings.publicUrl}. Set BELAY_PUBLIC_URL to the app's address.`,
    );
  }
  const mailer = await openMailer(settings);
  const [store, blobs] = await Promise.all([openStore(app, settings, env), openBlobs(app, settings, env)]);
  try {
    const { handler, close } = await startHost(app, {
      env,
      settings,
      store,
      blobs,
      mailer,
      notify,
      outbox,
      now: Date.now,
      log: logFrom(settings.logLevel, outbox ? terminalLog : consoleLog),
    });
    // Otherwise a wrong bucket would show only when a run first needs it. An outage must not stop the start.
    blobs
      .get("probe")
      .catch((error) =>
        consoleLog("error", "The blob store does not work.", { cause: describeError(error) }),
      );
    return { fetch: (request) => handler.fetch(request), settings, close };
  } catch (error) {
    await store.close();
    throw error;
  }
}
