import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, watchFile } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { watch } from "chokidar";
import { findConfig } from "../config.ts";
import { devSecretsFile } from "../dev-secrets.ts";
import { ensureDataDir } from "../storage.ts";
import type { ServeOptions } from "./serve.ts";

/** An editor saves a file in several writes. */
const SETTLE_MS = 100;
/** Code, skills and rules only: an app that writes data beside its config must not restart itself. */
const CODE = /\.[cm]?[jt]sx?$|\b(SKILL|AGENTS)\.md$/;

/** Runs `belay serve` as a child, and starts it again whenever .env or the code beside the config changes. */
export async function dev({ config, port, host }: ServeOptions, cli: string): Promise<void> {
  const root = dirname(findConfig(config));
  const dir = ensureDataDir(process.env);
  const envFile = resolve(process.env.BELAY_ENV_FILE || ".env");
  const env = withoutFile(envFile);
  if (!process.env.BELAY_API_TOKEN) console.log(`The API token is in ${devSecretsFile(dir)}`);

  let child: ChildProcess | undefined;
  const stopChild = async (): Promise<void> => {
    const stopping = child;
    child = undefined;
    if (stopping?.kill("SIGTERM")) await once(stopping, "exit");
  };
  const startChild = (): void => {
    const started = fork(
      cli,
      ["serve", "--config", config, "--port", String(port), "--host", host, "--outbox"],
      { env },
    );
    child = started.on("exit", (code) => {
      if (child === started && code !== 0)
        console.log("The app has stopped. It starts again when you save a change.");
    });
  };

  let work = Promise.resolve();
  let pending: NodeJS.Timeout | undefined;
  const isHidden = (path: string): boolean =>
    relative(root, path)
      .split(sep)
      .some((part) => part.startsWith(".") || part === "node_modules");
  const watcher = watch(root, {
    ignoreInitial: true,
    ignored: (path, stats) =>
      path === dir || isHidden(path) || (stats?.isFile() === true && !CODE.test(path)),
  });
  watcher.on("error", (error) => console.error(`Can't watch for changes: ${String(error)}`));
  const restart = (path: string): void => {
    clearTimeout(pending);
    pending = setTimeout(() => {
      console.log(`${relative(root, path)} changed. Restarting.`);
      work = work.then(stopChild).then(startChild);
    }, SETTLE_MS);
  };
  watcher.on("all", (_event, path) => CODE.test(path) && restart(path));
  // Polled, since the file may not exist yet.
  watchFile(
    envFile,
    { interval: 500, persistent: false },
    (now, before) => now.mtimeMs !== before.mtimeMs && restart(envFile),
  );
  await new Promise<void>((ready) => watcher.on("ready", ready));
  startChild();

  await Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  clearTimeout(pending);
  await watcher.close();
  await work.then(stopChild);
}

/** The environment without what the file put there, so that each child reads the file afresh. */
function withoutFile(file: string): NodeJS.ProcessEnv {
  const fromFile = existsSync(file) ? parseEnv(readFileSync(file, "utf8")) : {};
  return Object.fromEntries(Object.entries(process.env).filter(([name, value]) => fromFile[name] !== value));
}
