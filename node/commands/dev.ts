import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { dirname, relative, sep } from "node:path";
import { watch } from "chokidar";
import { findConfig } from "../config.ts";
import { devSecrets, devSecretsFile } from "../dev-secrets.ts";
import { dataDir } from "../storage.ts";
import type { ServeOptions } from "./serve.ts";

/** An editor saves a file in several writes. */
const SETTLE_MS = 100;
/** Code only: an app that writes data beside its config must not restart itself. */
const CODE = /\.[cm]?[jt]sx?$/;

/** Runs `belay serve` as a child, and starts it again whenever the code beside the config changes. */
export async function dev({ config, port, host }: ServeOptions, cli: string): Promise<void> {
  const root = dirname(findConfig(config));
  const dir = dataDir(process.env);
  const env = { ...process.env };
  for (const [name, value] of Object.entries(devSecrets(dir))) env[name] ||= value;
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
  watcher.on("all", (_event, path) => {
    if (!CODE.test(path)) return;
    clearTimeout(pending);
    pending = setTimeout(() => {
      console.log(`${relative(root, path)} changed. Restarting.`);
      work = work.then(stopChild).then(startChild);
    }, SETTLE_MS);
  });
  await new Promise<void>((resolve) => watcher.on("ready", resolve));
  startChild();

  await Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  clearTimeout(pending);
  await watcher.close();
  await work.then(stopChild);
}
