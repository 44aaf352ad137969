import { stringify } from "safe-stable-stringify";
import { cutBefore, type Redact } from "./cut.ts";

const encoder = new TextEncoder();

export const KB = 1024;
export const MB = 1024 * KB;

export const utf8 = (text: string): Uint8Array<ArrayBuffer> => encoder.encode(text);

const scratch = new Uint8Array(64 * KB);

export function byteLength(text: string): number {
  const { read, written } = encoder.encodeInto(text, scratch);
  return read === text.length ? written : utf8(text).length;
}

/** For a text that is redacted later, `redact` keeps the cut out of its matches. */
export function shorten(text: string, maxChars: number, redact?: Redact): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, cutBefore(text, maxChars, redact)).toWellFormed()}…`;
}

const MAX_ERROR_CHARS = 2000;

/** What was thrown, in words. `fetch` says only "fetch failed" and keeps the reason in `cause`. */
export function wholeError(error: unknown): string {
  const { message, cause } = Object(error) as { message?: unknown; cause?: unknown };
  const said = typeof message === "string" ? message : typeof error === "string" ? error : stringify(error);
  const because = cause instanceof Error ? ` (${cause.message})` : "";
  return `${said}${because}`;
}

export const describeError = (error: unknown, redact?: Redact): string =>
  shorten(wholeError(error), MAX_ERROR_CHARS, redact);

export const iso = (time: number): string => new Date(time).toISOString();

/** Spells out, as JSON would, the characters that hide or reorder text on a page or act in a terminal. */
export function visible(text: string): string {
  const spell = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, (character) =>
    character.split("").map(spell).join(""),
  );
}

/** Text from a model or a customer, which must neither act in a terminal nor pass for a line of ours. */
export const oneLine = (text: string): string => visible(text).replace(/\s*\n\s*/g, " ");
