import { digestOf } from "../../src/util/hash.ts";
import { shorten } from "../../src/util/text.ts";

const SHOWN_CHARS = 200;
const MATCHERS = ["$any", "$contains"];

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const isSame = (a: unknown, b: unknown): boolean => digestOf(a) === digestOf(b);

export const show = (value: unknown): string => shorten(JSON.stringify(value) ?? "nothing", SHOWN_CHARS);

/** The first way in which a value does not fit a pattern. With `whole`, a key that the pattern lacks is one. */
export function misfit(pattern: unknown, value: unknown, whole = false, path = ""): string | undefined {
  const wrong = (wanted: string): string => `${path || "it"} is ${show(value)}, not ${wanted}`;
  if (isObject(pattern) && "$any" in pattern) return undefined;
  if (isObject(pattern) && "$contains" in pattern) {
    const holds = typeof value === "string" && value.includes(String(pattern.$contains));
    return holds ? undefined : wrong(`a text with ${show(pattern.$contains)}`);
  }
  const bothLists = Array.isArray(pattern) && Array.isArray(value) && pattern.length === value.length;
  if (!bothLists && !(isObject(pattern) && isObject(value)))
    return isSame(pattern, value) ? undefined : wrong(show(pattern));
  const [wanted, given] = [pattern, value] as [Record<string, unknown>, Record<string, unknown>];
  for (const key of Object.keys(whole ? { ...wanted, ...given } : wanted)) {
    const problem = misfit(wanted[key], given[key], whole, path ? `${path}.${key}` : key);
    if (problem) return problem;
  }
  return undefined;
}

/** A pattern for a value, which leaves open the texts that `isOpen` picks. */
export function loosen(value: unknown, isOpen: (text: string) => boolean): unknown {
  if (typeof value === "string") return isOpen(value) ? { $any: value } : value;
  if (Array.isArray(value)) return value.map((each) => loosen(each, isOpen));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, loosen(each, isOpen)]));
}

/** Several words, or any in a script that sets no spaces between them. */
export const isProse = (text: string): boolean =>
  /\S\s+\S|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{6}/u.test(text);

/** A misspelt matcher under `never` would match nothing, and so pass everything. */
export function checkPatterns(pattern: unknown): void {
  if (typeof pattern !== "object" || pattern === null) return;
  for (const [key, each] of Object.entries(pattern)) {
    if (/^\$(any|cont|match|regex)/i.test(key) && !MATCHERS.includes(key))
      throw new Error(`expect: there is no matcher ${key}. Use ${MATCHERS.join(" or ")}.`);
    checkPatterns(each);
  }
}
