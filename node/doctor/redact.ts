import { MIN_SECRET_CHARS } from "../../src/boundaries/redact.ts";
import type { Env } from "../../src/definitions/setup-error.ts";

const SECRET_NAME = /KEY|SECRET|TOKEN|PASSWORD/i;
const URL_WITH_PASSWORD = /\w+:\/\/[^\s/]*@\S*/g;

/** Services and their clients quote what they were sent. */
export function redact(text: string, env: Env): string {
  return Object.entries(env)
    .map(([name, value = ""]) => ({ name, value: value.trim() }))
    .filter(({ name, value }) => SECRET_NAME.test(name) && value.length >= MIN_SECRET_CHARS)
    .sort((a, b) => b.value.length - a.value.length)
    .reduce((safe, { name, value }) => safe.replaceAll(value, `[${name}]`), text)
    .replace(URL_WITH_PASSWORD, "[a URL with a password]");
}
