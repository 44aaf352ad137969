import type { Notify } from "../src/channels/notices.ts";
import type { App } from "../src/definitions/app.ts";
import type { Env } from "../src/definitions/setup-error.ts";
import { readSettings, type Settings } from "../src/settings.ts";
import { consoleLog } from "../src/util/log.ts";
import { startHost } from "./host.ts";
import { openBlobs, openStore } from "./storage.ts";

export interface StartOptions {
  /** `process.env` by default. */
  env?: Env;
  /** The address that the server listens on. It stands in for an unset `BELAY_PUBLIC_URL`. */
  listening?: string;
  /** Replaces the app's own. */
  notify?: Notify;
}

export interface RunningApp {
  /** Serves every route. Mount it in any server that speaks `Request` and `Response`. */
  fetch(request: Request): Promise<Response>;
  settings: Settings;
  /** Lets the steps that are under way finish, and hands their runs on. */
  close(): Promise<void>;
}

/** Starts an app on Node, on the services that the environment names. */
export async function start(app: App, options: StartOptions = {}): Promise<RunningApp> {
  const { env = process.env, listening, notify = app.notify } = options;
  const settings = readSettings(env, listening);
  const [store, blobs] = await Promise.all([openStore(app, settings, env), openBlobs(app, settings, env)]);
  try {
    const { handler, close } = await startHost(app, {
      env,
      settings,
      store,
      blobs,
      notify,
      now: Date.now,
      log: consoleLog,
    });
    return { fetch: handler.fetch, settings, close };
  } catch (error) {
    await store.close();
    throw error;
  }
}
