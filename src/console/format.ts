import { DAY, HOUR, MINUTE, SECOND } from "../util/duration.ts";
import { parseJson } from "../util/json.ts";
import { KB, MB } from "../util/text.ts";

export const count = (amount: number): string => amount.toLocaleString("en-US");

export const counted = (amount: number, noun: string): string =>
  `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** Null stands for an unknown price. No cost is ever rounded down to nothing. */
export function money(usd: number | null): string {
  if (usd === null) return "unknown";
  if (usd > 0 && usd < 0.0001) return "<$0.0001";
  const maximumFractionDigits = usd < 0.01 ? 4 : usd < 1 ? 3 : 2;
  return `$${usd.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits })}`;
}

const UNITS = [
  [DAY, "d"],
  [HOUR, "h"],
  [MINUTE, "min"],
  [SECOND, "s"],
] as const;

export function lasting(ms: number, decimals = 1): string {
  if (ms === 0) return "0 s";
  const [size, unit] = UNITS.find(([size]) => ms >= size) ?? [1, "ms"];
  return `${Number((ms / size).toFixed(size > 1 && ms < 10 * size ? decimals : 0))} ${unit}`;
}

export function relative(time: number, now: number): string {
  if (time > now) return `in ${lasting(Math.max(time - now, SECOND), 0)}`;
  return now - time < MINUTE ? "just now" : `${lasting(now - time, 0)} ago`;
}

export const size = (bytes: number): string =>
  bytes < KB ? `${bytes} B` : bytes < MB ? `${Math.round(bytes / KB)} KB` : `${(bytes / MB).toFixed(1)} MB`;

export const words = (name: string): string => name.replaceAll("_", " ");

/** JSON on one line and without its punctuation, also if it was cut short. For a glance, never for a decision. */
export function gist(text = ""): string {
  if (!/^\s*[{[]/.test(text)) return text;
  return text
    .replace(/"((?:[^"\\]|\\.)*)"(:?)\s*|[{}[\]]|,\s*/g, (token, inner?: string, colon?: string) =>
      inner === undefined ? (token.startsWith(",") ? " · " : "") : `${inner}${colon && ": "}`,
    )
    .replaceAll("\\n", " ")
    .trim();
}

export function indented(text: string): string {
  try {
    return /^[{[]/.test(text) ? JSON.stringify(parseJson(text), null, 2) : text;
  } catch {
    // It only begins like JSON.
    return text;
  }
}
