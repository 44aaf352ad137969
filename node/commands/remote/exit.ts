import { ApiError } from "../../../src/http/client/request.ts";
import { oneLine, visible } from "../../../src/util/text.ts";
import { exitWith, note, printJson } from "./output.ts";

export const EXIT = {
  succeeded: 0,
  failed: 1,
  usage: 2,
  stopped: 3,
  cancelled: 4,
  waiting: 5,
  refused: 6,
  unreachable: 7,
  detached: 130,
} as const;

/** A command can't go on. Its message is for whoever typed it. */
export class Failure extends Error {
  override readonly name = "Failure";
  readonly code: "usage" | "refused" | "unreachable";

  constructor(code: Failure["code"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** By name, since the app's file may have loaded another copy of this package. */
export const isSetupError = (error: unknown): error is Error =>
  error instanceof Error && error.name === "SetupError";

function exitOf(error: Failure | ApiError): number {
  if (error instanceof Failure) return EXIT[error.code];
  // Without a code, the answer came from something that stands before the app.
  return error.status >= 500 || error.code === "unknown" ? EXIT.unreachable : EXIT.refused;
}

export function reportFailure(error: unknown): Promise<never> {
  if (error instanceof Failure || error instanceof ApiError) {
    const { code, message } = error;
    note(`belay: ${error instanceof ApiError ? oneLine(message) : visible(message)}`);
    if (process.argv.includes("--json")) printJson({ error: { code, message } });
    return exitWith(exitOf(error));
  }
  console.error(isSetupError(error) ? `belay: ${error.message}` : error);
  return exitWith(EXIT.failed);
}
