import type { ExecutionContext } from "hono";
import { resendMailer } from "../src/channels/email/resend.ts";
import type { App } from "../src/definitions/app.ts";
import { type Env, SetupError } from "../src/definitions/setup-error.ts";
import { readSettings } from "../src/settings.ts";
import { s3Blobs } from "../src/storage/s3-blobs.ts";
import { upstashStore } from "../src/storage/upstash.ts";
import { consoleLog, logFrom } from "../src/util/log.ts";
import { createHandler, type Handler } from "./handler.ts";

/** A Worker may wait on six connections at once, and the store and the engine need theirs. */
const PARALLEL_READS = 4;

/** The app as a Cloudflare Worker: `export default worker(app)`. */
export function worker(app: App): {
  fetch(request: Request, env: Env, context?: ExecutionContext): Promise<Response>;
} {
  let handler: Handler | undefined;
  return {
    async fetch(request, env, context) {
      try {
        handler ??= connect(app, env);
      } catch (error) {
        if (!(error instanceof SetupError)) throw error;
        // A Worker has no start-up at which to fail, so every request does.
        consoleLog("error", error.message);
        const message = "The app is not set up. Its log says what is missing.";
        return Response.json({ error: { code: "unavailable", message } }, { status: 503 });
      }
      return handler.fetch(request, context);
    },
  };
}

function connect(app: App, env: Env): Handler {
  const settings = readSettings(env);
  const { inngest, redis, s3, mail } = settings;
  if (mail?.kind === "smtp")
    throw new SetupError("A Worker sends mail through Resend only. Set RESEND_API_KEY, and unset SMTP_URL.");
  if (!inngest || redis?.kind !== "upstash" || !s3?.credentials) {
    throw new SetupError(
      "A Worker needs INNGEST_EVENT_KEY, INNGEST_SIGNING_KEY, UPSTASH_REDIS_REST_URL, UPSTASH_REDIS_REST_TOKEN, " +
        "S3_BUCKET, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Set each with: wrangler secret put NAME.",
    );
  }
  return createHandler(app, {
    env,
    settings,
    engine: inngest,
    store: upstashStore({ ...redis, prefix: `${app.name}:` }),
    blobs: s3Blobs({ ...s3, prefix: `${app.name}/` }),
    now: Date.now,
    log: logFrom(settings.logLevel, consoleLog),
    mailer: mail && resendMailer(mail),
    notify: app.notify,
    parallelReads: PARALLEL_READS,
    inWorker: true,
  });
}
