import { SetupError } from "../src/definitions/setup-error.ts";

/** Drops a byte order mark. Windows PowerShell saves files as UTF-16. */
export function decode(bytes: Buffer, what: string): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new SetupError(`${what} is not UTF-8 or UTF-16 text. Save it as UTF-8.`);
  }
}

/** `JSON.parse`, for a value that is sent on: each large number keeps its digits. */
export function parseExactly(text: string): unknown {
  const { rawJSON } = JSON as unknown as { rawJSON(digits: string): unknown };
  return JSON.parse(text, (_key, value: unknown, { source = "" }: { source?: string } = {}) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? rawJSON(source) : value,
  );
}
