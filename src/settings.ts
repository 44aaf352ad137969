import type { MailSettings, SlackSettings } from "./channels/channel.ts";
import { type Env, SetupError } from "./definitions/setup-error.ts";
import { readTelemetry, type TelemetrySettings } from "./telemetry/settings.ts";
import { duration, SECOND } from "./util/duration.ts";
import { LOG_LEVELS, type LogLevel } from "./util/log.ts";
import { isLoopback } from "./util/loopback.ts";

export interface Settings {
  apiToken: string;
  secret: string;
  /** Without a slash at the end. */
  publicUrl: string;
  /** Absent: SQLite. */
  redis?: { kind: "upstash"; url: string; token: string } | { kind: "tcp"; url: string };
  /** Absent: a folder. */
  s3?: {
    bucket: string;
    endpoint?: string;
    region?: string;
    credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  };
  /** Absent: the embedded driver. */
  inngest?: InngestSettings;
  slack?: SlackSettings;
  mail?: MailSettings;
  telemetry?: TelemetrySettings;
  logLevel: LogLevel;
  /** After this, a request from the engine starts no further step. */
  requestMs: number;
}

export interface InngestSettings {
  /** The dev server, which signs nothing. */
  dev: boolean;
  /** Absent: Inngest Cloud, or the dev server's usual address. */
  baseUrl?: string;
  eventKey?: string;
  signingKey?: string;
  signingKeyFallback?: string;
  /** Where Inngest reaches the app. */
  serveUrl: string;
}

const MIN_SECRET_CHARS = 16;
const DEFAULT_REQUEST_MS = 10 * SECOND;

/** Reads the environment, and refuses what is missing or half set. `listening` is the app's own address. */
export function readSettings(given: Env, listening?: string): Settings {
  // An empty variable is how Compose and .env files leave one unset.
  const env: Env = Object.fromEntries(
    Object.entries(given).flatMap(([name, value]) =>
      typeof value === "string" && value.trim() ? [[name, value.trim()]] : [],
    ),
  );
  const publicUrl = (url(env, "BELAY_PUBLIC_URL") ?? listening)?.replace(/\/+$/, "");
  if (!publicUrl)
    throw new SetupError(
      "BELAY_PUBLIC_URL is not set. Set it to the address at which people reach this app.",
    );
  const local = [publicUrl, listening ?? publicUrl].every((address) => isLoopback(new URL(address).hostname));

  const settings = {
    ...secrets(env, local),
    publicUrl,
    redis: redis(env),
    s3: s3(env),
    inngest: inngest(env, publicUrl, local),
    slack: slack(env),
    mail: mail(env),
    telemetry: readTelemetry(env),
    logLevel: logLevel(env),
    requestMs: requestMs(env),
  };
  if (settings.redis && !settings.s3 && !settings.inngest) {
    throw new SetupError(
      "With Redis set, traces and large results in a local folder would be lost to every other process. Set S3_BUCKET too, or unset Redis.",
    );
  }
  if (settings.inngest && !(settings.redis && settings.s3)) {
    throw new SetupError(
      "Inngest can send a step to any process, so all of them need the same storage. Set REDIS_URL (or " +
        "UPSTASH_REDIS_REST_URL and _TOKEN) and S3_BUCKET, or unset the INNGEST_ variables to run embedded.",
    );
  }
  return settings;
}

function url(env: Env, name: string, protocols = ["http:", "https:"]): string | undefined {
  const value = env[name];
  if (value === undefined || protocols.includes(URL.parse(value)?.protocol ?? "")) return value;
  throw new SetupError(`${name} is not a URL. It must begin with ${protocols.join("// or ")}//.`);
}

function together(env: Env, ...names: string[]): void {
  const missing = names.filter((name) => !env[name]);
  if (missing.length === 0 || missing.length === names.length) return;
  throw new SetupError(
    `${missing.join(" and ")} must be set too, since ${names.find((name) => env[name])} is.`,
  );
}

function secrets(env: Env, local: boolean): Pick<Settings, "apiToken" | "secret"> {
  const { BELAY_API_TOKEN: apiToken, BELAY_SECRET: secret } = env;
  const advice = 'Make a value with "openssl rand -hex 32", or use "belay dev", which makes its own.';
  if (!apiToken || !secret) {
    const missing = ["BELAY_API_TOKEN", "BELAY_SECRET"].filter((name) => !env[name]);
    throw new SetupError(`${missing.join(" and ")} must be set. ${advice}`);
  }
  if (!local && Math.min(apiToken.length, secret.length) < MIN_SECRET_CHARS) {
    throw new SetupError(
      `Beyond loopback, BELAY_API_TOKEN and BELAY_SECRET need ${MIN_SECRET_CHARS} characters or more. ${advice}`,
    );
  }
  if (!local && apiToken === secret) {
    throw new SetupError(
      `BELAY_SECRET must differ from BELAY_API_TOKEN, or the token's holder could sign anyone's link. ${advice}`,
    );
  }
  return { apiToken, secret };
}

function redis(env: Env): Settings["redis"] {
  together(env, "UPSTASH_REDIS_REST_URL", "UPSTASH_REDIS_REST_TOKEN");
  const rest = url(env, "UPSTASH_REDIS_REST_URL");
  if (rest) return { kind: "upstash", url: rest, token: env.UPSTASH_REDIS_REST_TOKEN ?? "" };
  const tcp = url(env, "REDIS_URL", ["redis:", "rediss:"]);
  return tcp ? { kind: "tcp", url: tcp } : undefined;
}

function s3(env: Env): Settings["s3"] {
  if (env.S3_ENDPOINT)
    together(env, "S3_ENDPOINT", "S3_BUCKET", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY");
  if (!env.S3_BUCKET) return undefined;
  together(env, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY");
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = env;
  return {
    bucket: env.S3_BUCKET,
    endpoint: url(env, "S3_ENDPOINT"),
    region: env.AWS_REGION ?? env.AWS_DEFAULT_REGION,
    credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
  };
}

function inngest(env: Env, publicUrl: string, local: boolean): InngestSettings | undefined {
  const dev = !/^(0|false|)$/i.test(env.INNGEST_DEV ?? "");
  const devUrl = dev && env.INNGEST_DEV?.includes("://") ? url(env, "INNGEST_DEV") : undefined;
  const baseUrl = url(env, "INNGEST_BASE_URL") ?? devUrl;
  const { INNGEST_EVENT_KEY: eventKey, INNGEST_SIGNING_KEY: signingKey } = env;
  if (!dev && !baseUrl && !eventKey && !signingKey) return undefined;
  if (dev && !local) {
    throw new SetupError(
      "INNGEST_DEV turns off the check of Inngest's signatures, so it works on loopback only. Unset it.",
    );
  }
  if (!dev)
    together(env, "INNGEST_EVENT_KEY", "INNGEST_SIGNING_KEY", ...(baseUrl ? ["INNGEST_BASE_URL"] : []));

  const path = `${new URL(publicUrl).pathname.replace(/\/$/, "")}/api/inngest`;
  const serveUrl = new URL(path, url(env, "INNGEST_SERVE_ORIGIN") ?? publicUrl).href;
  return {
    dev,
    baseUrl,
    eventKey,
    signingKey,
    signingKeyFallback: env.INNGEST_SIGNING_KEY_FALLBACK,
    serveUrl,
  };
}

function slack(env: Env): SlackSettings | undefined {
  const { SLACK_BOT_TOKEN: botToken, SLACK_SIGNING_SECRET: signingSecret = "" } = env;
  // The secret alone is enough for a webhook from Slack.
  if (!botToken) return undefined;
  together(env, "SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET");
  return {
    botToken,
    signingSecret,
    apiUrl: (url(env, "SLACK_API_URL") ?? "https://slack.com/api/").replace(/\/?$/, "/"),
  };
}

function mail(env: Env): MailSettings | undefined {
  const { RESEND_API_KEY: apiKey, BELAY_EMAIL_FROM: from } = env;
  const smtp = url(env, "SMTP_URL", ["smtp:", "smtps:"]);
  if (!from && !apiKey && !smtp) return undefined;
  if (!from) throw new SetupError("BELAY_EMAIL_FROM must be set too, to the address that mail is sent from.");
  if (apiKey)
    return { kind: "resend", from, apiKey, apiUrl: url(env, "RESEND_BASE_URL") ?? "https://api.resend.com" };
  if (smtp) return { kind: "smtp", from, url: smtp };
  throw new SetupError("RESEND_API_KEY or SMTP_URL must be set too, since BELAY_EMAIL_FROM is.");
}

function logLevel({ BELAY_LOG_LEVEL: given = "info" }: Env): LogLevel {
  const level = LOG_LEVELS.find((each) => each === given.toLowerCase());
  if (!level) throw new SetupError(`BELAY_LOG_LEVEL must be one of ${LOG_LEVELS.join(", ")}.`);
  return level;
}

function requestMs(env: Env): number {
  if (!env.BELAY_REQUEST_TIME) return DEFAULT_REQUEST_MS;
  const parsed = duration.safeParse(env.BELAY_REQUEST_TIME);
  if (!parsed.success) throw new SetupError(`BELAY_REQUEST_TIME: ${parsed.error.issues[0]?.message}`);
  return parsed.data;
}
