/** A definition or a setting is wrong. Thrown at start-up, for the developer, with the fix in its message. */
export class SetupError extends Error {
  override readonly name = "SetupError";
}

/** Environment variables, or a Worker's bindings. */
export type Env = Readonly<Record<string, string | undefined>>;
