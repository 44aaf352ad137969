import { readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { describeError } from "../../../src/util/text.ts";
import { decode, parseExactly } from "../../saved-text.ts";
import { Failure } from "./exit.ts";

const FILE_NAME = /^[^\s:]+\.(json|txt|md)$/i;

function isFile(path: string): boolean {
  try {
    return !statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Failure("usage", `Can't read ${path}: ${describeError(error)}`);
  }
}

/** The argument itself, the file that it names, or for "-" standard input. */
async function readText(source: string): Promise<string> {
  const isOwnText = source !== "-" && !isFile(source) && !FILE_NAME.test(source);
  const bytes = isOwnText
    ? Buffer.from(source)
    : source === "-"
      ? await buffer(process.stdin)
      : readBytes(source);
  try {
    return decode(bytes, source === "-" ? "Standard input" : source)
      .replace(/\r\n?/g, "\n")
      .trim();
  } catch (error) {
    throw new Failure("usage", describeError(error));
  }
}

export function parseGiven(what: string, text: string, advice = ""): unknown {
  try {
    return parseExactly(text);
  } catch (error) {
    throw new Failure("usage", `${what} is not valid JSON: ${describeError(error)}.${advice}`);
  }
}

export async function readObject(what: string, source: string): Promise<Record<string, unknown>> {
  const value = parseGiven(what, await readText(source));
  if (typeof value === "object" && value && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new Failure("usage", `${what} takes a JSON object, such as '{"order": "A-1001"}'.`);
}

/** JSON if it looks like it, and else text. Broken JSON is an error, but "[urgent] call back" is text. */
export async function readInput(source: string | undefined): Promise<unknown> {
  if (source === undefined && process.stdin.isTTY) return undefined;
  const text = await readText(source ?? "-");
  const isJson =
    /^(\{|\[\s*([{["\]]|-?[\d.]+\s*(,|\]$)))/.test(text) ||
    (/\.json$/i.test(source ?? "") && isFile(source ?? ""));
  return isJson ? parseGiven("The input", text, " To send it as text, use --text.") : text || undefined;
}

export const attachment = (path: string): { name: string; base64: string } => ({
  name: basename(path),
  base64: readBytes(path).toString("base64"),
});
