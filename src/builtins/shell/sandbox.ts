import type { Files } from "../../files/files.ts";

export interface CommandResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

export interface CommandOptions {
  /** The run's files. The sandbox writes the command's changes back to them before it resolves. */
  files: Files;
  timeoutMs: number;
  signal: AbortSignal;
}

/**
 * Where commands run. They need no approval and run again after a crash, so a sandbox must let them reach
 * nothing but `files`. If it rejects, no change counts.
 */
export interface Sandbox {
  run(command: string, options: CommandOptions): Promise<CommandResult>;
}
