import { encodeBase64 } from "hono/utils/encode";
import { stringify } from "safe-stable-stringify";
import type { Env } from "../definitions/setup-error.ts";
import type { Redact } from "../util/cut.ts";
import { utf8 } from "../util/text.ts";

/** A shorter secret would match ordinary text. */
export const MIN_SECRET_CHARS = 8;

/** Finds secrets as they are, and as JSON, a URL or base64 would spell them. */
export function redactor(secrets: Iterable<string | undefined>): Redact {
  const spellings = [
    ...new Set(
      [...secrets].flatMap((secret) => (secret && secret.length >= MIN_SECRET_CHARS ? spell(secret) : [])),
    ),
  ];
  spellings.sort((a, b) => b.length - a.length);
  return (text) =>
    spellings.reduce((safe, each) => (safe.includes(each) ? safe.replaceAll(each, "[secret]") : safe), text);
}

function spell(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  // Base64 depends on where in a group of three bytes the secret begins, as it does after "user:".
  const inBase64 = [0, 1, 2].flatMap((shift) => {
    const bytes = utf8(" ".repeat(shift) + secret);
    const middle = encodeBase64(bytes.buffer).slice(
      Math.ceil((shift * 4) / 3),
      Math.floor((bytes.length * 4) / 3),
    );
    return [middle, middle.replaceAll("+", "-").replaceAll("/", "_")];
  });
  const inForm = new URLSearchParams({ a: secret }).toString().slice(2);
  return [
    secret,
    inJson,
    inJson.replaceAll("/", "\\/"),
    JSON.stringify(inJson).slice(1, -1),
    encodeURIComponent(secret),
    inForm,
    ...inBase64,
  ];
}

const PLATFORM_SECRETS =
  /^(BELAY_(API_TOKEN|SECRET)|OPENAI_API_KEY|INNGEST_\w*KEY\w*|UPSTASH_REDIS_REST_TOKEN|AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN)|SLACK_(BOT_TOKEN|SIGNING_SECRET)|RESEND_API_KEY)$/;

/** Belay's own credentials, which a tool can come across as easily as its own. */
export function platformSecrets(env: Env): (string | undefined)[] {
  const keys = Object.keys(env).flatMap((name) => (PLATFORM_SECRETS.test(name) ? [env[name]?.trim()] : []));
  return [...keys, ...[env.REDIS_URL, env.SMTP_URL].map((url) => URL.parse(url ?? "")?.password)];
}

/** The same error, with its status and its kind, and with no secret in anything that is read out of it. */
export function redactError(error: unknown, redact: Redact): unknown {
  if (typeof error !== "object" || error === null) return typeof error === "string" ? redact(error) : error;
  const { message = stringify(error), cause, stack } = error as Partial<Error>;
  const said = `${message}${cause instanceof Error ? ` (${cause.message})` : ""}`;
  const safe = redact(said);
  if (safe === said) return error;
  return Object.create(error, {
    message: { value: safe },
    cause: { value: undefined },
    stack: { value: redact(String(stack)) },
  });
}

export function redactJson<T>(value: T, redact: Redact): T {
  return JSON.parse(JSON.stringify(value), (_key, each: unknown) => {
    if (typeof each === "string") return redact(each);
    if (typeof each !== "object" || each === null || Array.isArray(each)) return each;
    return Object.fromEntries(Object.entries(each).map(([key, held]) => [redact(key), held]));
  });
}

export function holdsSecret(value: unknown, redact: Redact): boolean {
  const json = JSON.stringify(value);
  return redact(json) !== json;
}
