import type { Client, RequestOf } from "../../../src/http/client.ts";
import { appAt, foundNobody, hint, namedAddress } from "./connect.ts";
import { Failure } from "./exit.ts";
import { followToExit } from "./follow.ts";
import { attachment, readInput, readObject } from "./input.ts";
import { note, show } from "./output.ts";
import type { WatchOptions } from "./watch.ts";

export interface RunOptions extends WatchOptions {
  config: string;
  text?: string;
  context?: string;
  file?: string[];
  thread?: string;
  key?: string;
}

export async function run(agent: string, source: string | undefined, options: RunOptions): Promise<void> {
  const { text, context, file, thread, key = crypto.randomUUID(), wait } = options;
  if (text !== undefined && source !== undefined)
    throw new Failure("usage", "Give the input once: as an argument, or with --text.");
  const remote = appAt(options.url);
  const request: RequestOf<"POST /runs"> = {
    // A header holds ASCII only.
    headers: { "idempotency-key": key.replace(/[^ -~]+/g, encodeURIComponent) },
    body: {
      agent,
      context: context === undefined ? undefined : await readObject("--context", context),
      input: text ?? (await readInput(source)),
      files: file?.map(attachment),
      thread,
    },
  };
  const start = async (app: Client): Promise<string> => (await app("POST /runs", request)).id;

  const id = await start(remote).catch((error: unknown) => {
    // What is not waited for here would not run at all, and nobody else can reach an app in this process.
    if (foundNobody(error) && !namedAddress(options.url) && wait === undefined) return undefined;
    if (error instanceof Failure && !foundNobody(error))
      note(`The run may have started. To try again without starting a second, add: --key ${key}`);
    throw error;
  });
  if (id === undefined) {
    const { app, close } = await (await import("./in-process.ts")).startInProcess(options.config);
    const started = await start(app).catch(async (error: unknown) => {
      await close();
      throw error;
    });
    return followToExit(app, started, { ...options, wait: false }, close);
  }
  if (wait !== false) return followToExit(remote, id, options);
  show(options, { id }, [id]);
  note(`Follow it: ${hint(options, `runs follow ${id}`)}`);
}
