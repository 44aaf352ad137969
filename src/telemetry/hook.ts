import type { Redact } from "../boundaries/redact.ts";
import type { App } from "../definitions/app.ts";

/** Applies the app's own `redact`, if it has one. One that returns nothing must not let the text through. */
export const throughHook = ({ redact }: App & { redact?: Redact }, text: string): string =>
  redact ? String(redact(text)) : text;
