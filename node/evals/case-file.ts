import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { parse, stringify } from "yaml";
import { listProblems } from "../../src/definitions/check.ts";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { describeError } from "../../src/util/text.ts";
import { decode } from "../saved-text.ts";
import { type EvalCase, evalCase } from "./case.ts";
import { checkPatterns } from "./match.ts";

export const CASES_FOLDER = "evals";

export type NamedCase = { name: string; recorded: EvalCase };

const HEADER = `# A case for \`belay eval\`. \`expect\` says what a replay must do; the rest is the recording.
# In place of a value: { $any: ... } matches anything, and { $contains: text } any text that holds it.
`;

export function readText(path: string): string {
  try {
    return decode(readFileSync(path), "it").replace(/\r\n?/g, "\n");
  } catch (error) {
    throw new SetupError(`${path} can't be read: ${describeError(error)}`);
  }
}

export function readCase(path: string): EvalCase {
  const text = readText(path);
  try {
    const { data, error } = evalCase.safeParse(parse(text));
    if (error) throw new Error(listProblems(error));
    checkPatterns(data.expect);
    return data;
  } catch (error) {
    throw new SetupError(`${path} is not a case: ${describeError(error)}`);
  }
}

export function caseText(recorded: EvalCase): string {
  const parts = Object.entries(recorded).filter(([, part]) => !Array.isArray(part) || part.length > 0);
  return HEADER + stringify(Object.fromEntries(parts), { lineWidth: 0, aliasDuplicateObjects: false });
}

/** Reads files, and the YAML files anywhere under folders. */
export function readCases(paths: string[]): NamedCase[] {
  const files = (paths.length > 0 ? paths : [CASES_FOLDER]).flatMap((path) => {
    const found = !existsSync(path) ? [] : statSync(path).isDirectory() ? casesUnder(path) : [path];
    if (found.length > 0) return found;
    throw new SetupError(`There is no case in ${path}. Make one with: belay eval add <run-id>`);
  });
  const names = new Set(files.map((file) => relative(".", file).replaceAll("\\", "/")));
  return [...names].map((name) => ({ name, recorded: readCase(name) }));
}

const casesUnder = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => /(^|[\\/])[^.\\/][^\\/]*\.ya?ml$/i.test(name))
    .sort()
    .map((name) => join(folder, name));
