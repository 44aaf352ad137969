import { oneLine, visible } from "../../../src/util/text.ts";

/** The real standard output, also once `claimStdout` has turned everyone else away from it. */
export const write: typeof process.stdout.write = process.stdout.write.bind(process.stdout);

/** Sends what an app in this process prints to standard error. */
export function claimStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** A command's result. */
export const print = (...lines: string[]): void => void write(`${visible(lines.join("\n"))}\n`);

/** What `visible` spells out is a valid escape in JSON, so the values stay the same. */
export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2));

export const show = ({ json }: { json?: boolean }, value: unknown, lines: string[]): void =>
  json ? printJson(value) : print(lines.join("\n"));

/** Progress and advice. */
export const note = (...lines: string[]): void => void process.stderr.write(`${visible(lines.join("\n"))}\n`);

/** Waits for both outputs to drain, which on a pipe `process.exit` does not. */
export async function exitWith(code: number): Promise<never> {
  await Promise.all([
    new Promise((done) => write("", done)),
    new Promise((done) => process.stderr.write("", done)),
  ]);
  return process.exit(code);
}

export function table(given: string[][]): string[] {
  const rows = given.map((row) => row.map(oneLine));
  const widths = rows[0]?.map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths?.[column] ?? 0))
      .join("   ")
      .trimEnd(),
  );
}

/** All but the first line is indented, so that no text can pass for a line of ours. */
export const labelled = (label: string, text: string | null | undefined): string[] =>
  text ? [`${label}: ${text.replace(/\r?\n/g, "\n    ")}`] : [];
