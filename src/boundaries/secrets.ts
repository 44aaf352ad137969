import { z } from "zod";
import { fn, name } from "../definitions/check.ts";
import type { MaybePromise } from "../definitions/tool.ts";
import type { Redact } from "../util/cut.ts";
import { SECOND } from "../util/duration.ts";
import { withTimeout } from "../util/time.ts";
import { MIN_SECRET_CHARS, redactor } from "./redact.ts";

/** A value, such as `process.env.NAME`, or a function that looks one up for the run's context. */
export type Secret<Context> = string | undefined | ((context: Context) => MaybePromise<string>);

type LookUp = (context: unknown) => MaybePromise<string>;

const RULE = `it is missing, or shorter than ${MIN_SECRET_CHARS} characters. Set the environment variable that you pass here.`;
export const secretOptions = z
  .record(name, z.union([z.string().trim().min(MIN_SECRET_CHARS, RULE), fn<LookUp>()], RULE))
  .default({});
export type SecretSources = z.infer<typeof secretOptions>;

const LOOK_UP_MS = 10 * SECOND;

/** A run's secrets during one step. It keeps each value that it has handed out from being recorded. */
export class RunSecrets {
  readonly #sources: SecretSources;
  readonly #context: unknown;
  readonly #fixed: Redact;
  readonly #found = new Set<string>();
  #lookedUp: Redact = (text) => text;
  #all: Promise<unknown> | undefined;

  constructor(sources: SecretSources, context: unknown, fixed: Redact) {
    this.#sources = sources;
    this.#context = context;
    this.#fixed = fixed;
  }

  readonly redact: Redact = (text) => this.#lookedUp(this.#fixed(text));

  readonly get = async (secretName: string): Promise<string> => {
    const source = Object.hasOwn(this.#sources, secretName) ? this.#sources[secretName] : undefined;
    if (source === undefined) throw new Error(`The agent has no secret named "${secretName}".`);
    if (typeof source === "string") return source;
    const value = await withTimeout(LOOK_UP_MS, () => source(this.#context));
    if (typeof value !== "string" || value.length < MIN_SECRET_CHARS) {
      throw new Error(
        `The secret "${secretName}" was not found, or is shorter than ${MIN_SECRET_CHARS} characters.`,
      );
    }
    if (!this.#found.has(value)) this.#lookedUp = redactor(this.#found.add(value));
    return value;
  };

  /** One tool can return what another was given in an earlier step, so all are known before any runs. */
  learnAll(): Promise<unknown> {
    this.#all ??= Promise.allSettled(Object.keys(this.#sources).map(this.get));
    return this.#all;
  }
}
