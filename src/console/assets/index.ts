import { shortDigest } from "../../util/hash.ts";
import { KNOT } from "../icons.ts";
import { BASE_STYLE } from "./base-style.ts";
import { KEYS_SCRIPT } from "./keys-script.ts";
import { LIVE_SCRIPT } from "./live-script.ts";
import { PAGE_STYLE } from "./page-style.ts";

/** Strings in modules, so that neither Node nor a Worker needs a build step or a file to serve them. */
export const ASSETS = {
  "/console.css": { type: "text/css; charset=utf-8", text: BASE_STYLE + PAGE_STYLE },
  "/console.js": { type: "text/javascript; charset=utf-8", text: LIVE_SCRIPT + KEYS_SCRIPT },
  "/console.svg": {
    type: "image/svg+xml",
    text: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-2 -2 20 20"><rect x="-2" y="-2" width="20" height="20" rx="5" fill="#3b52d4"/><path d="${KNOT}" fill="none" stroke="#fff" stroke-width="1.6"/></svg>`,
  },
};

let version: string | undefined;

/** Goes in their addresses, so that a browser can keep them until they change. */
export function assetVersion(): string {
  version ??= shortDigest(ASSETS).slice(0, 8);
  return version;
}
