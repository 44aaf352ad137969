import { type Check, type Finding, ok, type Setup, warn } from "./check.ts";

/** Never a failure: the app may not be deployed yet. */
export function publicUrlChecks({ settings: { publicUrl }, env }: Setup): Check[] {
  async function run(signal: AbortSignal): Promise<Finding> {
    if (!env.BELAY_PUBLIC_URL?.trim()) {
      return warn(`BELAY_PUBLIC_URL is not set, so links begin with ${publicUrl}. Set it before you deploy.`);
    }
    const url = `${publicUrl}/healthz`;
    const response = await fetch(url, { signal, redirect: "manual" });
    const reply: unknown = await response.json().catch(() => undefined);
    if (response.ok && Object(reply).ok === true) return ok(`${url} answers.`);
    throw new Error(`${url} answered ${response.status}, and not as a ready app would.`);
  }

  const onError = warn(
    "If the app is running, check its log, BELAY_PUBLIC_URL and any proxy in front of it.",
  );
  return [{ name: "public url", run, onError }];
}
