import { parseJson } from "./json.ts";
import { Refusal } from "./refusal.ts";
import { describeError } from "./text.ts";

const decoder = new TextDecoder("utf-8", { fatal: true });

export function bodyText(body: Uint8Array | ArrayBuffer): string {
  try {
    return decoder.decode(body);
  } catch {
    throw new Refusal("invalid_request", "The body is not UTF-8 text.");
  }
}

export function bodyJson(text: string, what = "The body"): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    throw new Refusal("invalid_request", `${what} is not valid JSON: ${describeError(error)}`);
  }
}
