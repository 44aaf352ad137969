import { createHash } from "node:crypto";
import type { InngestSettings } from "../../src/settings.ts";
import { type Check, type Finding, fail, ok, type Setup, warn } from "./check.ts";

const CLOUD = { events: "https://inn.gs", api: "https://api.inngest.com" };
const DEV_SERVER = "http://localhost:8288";
const KEY_PREFIX = /^signkey-\w+-/;

export function inngestChecks({ settings: { inngest } }: Setup): Check[] {
  if (!inngest) return [];
  const onError = fail("Check INNGEST_BASE_URL, and that Inngest is running and can be reached from here.");
  const events: Check = { name: "inngest event key", run: (signal) => tryEventKey(inngest, signal), onError };
  // The dev server signs nothing.
  if (inngest.dev) return [events];
  return [events, { name: "inngest signing key", run: (signal) => trySigningKey(inngest, signal), onError }];
}

/** The key is checked before the body is read, so an empty batch tries it and stores no event. */
async function tryEventKey(
  { dev, baseUrl, eventKey = "none" }: InngestSettings,
  signal: AbortSignal,
): Promise<Finding> {
  const url = new URL(`e/${eventKey}`, baseUrl ?? (dev ? DEV_SERVER : CLOUD.events));
  const headers = { "content-type": "application/json" };
  return judge(url, await fetch(url, { method: "POST", headers, body: "[]", signal }), "INNGEST_EVENT_KEY");
}

async function trySigningKey(
  { baseUrl = CLOUD.api, signingKey = "", signingKeyFallback }: InngestSettings,
  signal: AbortSignal,
): Promise<Finding> {
  const url = new URL("/v1/events?limit=1", baseUrl);
  const tryKey = async (key: string): Promise<Finding> => {
    const headers = { authorization: `Bearer ${hashed(key)}` };
    return judge(url, await fetch(url, { headers, signal }), "INNGEST_SIGNING_KEY");
  };
  const finding = await tryKey(signingKey);
  if (finding.status === "fail" && signingKeyFallback && (await tryKey(signingKeyFallback)).status === "ok") {
    return warn(`${url.host} takes only INNGEST_SIGNING_KEY_FALLBACK. Finish the rotation there.`);
  }
  return finding;
}

/** As the SDK sends it: the key itself never leaves the app. */
function hashed(key: string): string {
  const [prefix = ""] = KEY_PREFIX.exec(key) ?? [];
  return prefix + createHash("sha256").update(key.slice(prefix.length), "hex").digest("hex");
}

async function judge({ host }: URL, response: Response, variable: string): Promise<Finding> {
  const { status } = response;
  if (status === 401 || status === 403) {
    return fail(`${host} refused it. Set ${variable} to the key that this Inngest environment has.`);
  }
  if (status === 400 || status === 429)
    return warn(`${host} answered ${status}, which does not tell either way.`);
  // A wrong address may answer every path with a page.
  const reply: unknown = await response.json().catch(() => undefined);
  if (response.ok && ["ids", "data", "metadata"].some((field) => field in Object(reply))) {
    return ok(`${host} accepted it.`);
  }
  throw new Error(`${host} answered ${status}, and not as a working Inngest would.`);
}
