import { bytesToHex } from "@noble/hashes/utils.js";
import type { Grant } from "../../approvals/links.ts";
import type { Runtime } from "../../runtime.ts";
import { digestOf, hmacSha256 } from "../../util/hash.ts";
import { utf8 } from "../../util/text.ts";

/** The holder of a link, where they have a mailbox to prove it with. */
export interface Approver extends Grant {
  email: string;
}

/** Signs values for one person at one address, so that nothing outlasts a change of address. */
export async function signFor(
  { secret, app }: Runtime,
  { person, email }: Approver,
  purpose: "code" | "browser",
  values: unknown[],
): Promise<string> {
  const message = `review ${purpose}\n${digestOf([app.name, person, email.toLowerCase(), values])}`;
  return bytesToHex(await hmacSha256(utf8(secret), utf8(message)));
}
