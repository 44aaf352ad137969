import { html } from "hono/html";
import { problemNote } from "../../http/review/values.ts";
import { isRefusal, type Screen } from "../look.ts";

const UNKNOWN = "That is not one of this app's tokens.";

export const loginScreen = (problem?: string): Screen => ({
  title: "Sign in",
  body: html`<form class="card padded" method="post"><h1>Sign in</h1>
<p class="soft">Use your own token, or the app's <code>BELAY_API_TOKEN</code>.</p>
${problemNote(problem)}
<label for="token">Token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required ${!problem && "autofocus"}>
<button class="primary">Sign in</button></form>`,
});

export async function whyNotSignedIn(
  token: string,
  signIn: (token: string) => Promise<unknown>,
): Promise<string | undefined> {
  // A header can carry nothing else.
  if (!/^[ -~\u00a0-\u00ff]+$/.test(token)) return UNKNOWN;
  try {
    await signIn(token);
    return undefined;
  } catch (error) {
    if (!isRefusal(error) || error.status >= 500) throw error;
    return error.status === 403 ? "This token can only start runs, so it can't sign in." : UNKNOWN;
  }
}

/** Only a path of the console, so that a link to the login can't lead on to another site. */
export const pathAfterLogin = (next = ""): string => (/^\/[a-z][!-~]*$/.test(next) ? next : "/");
