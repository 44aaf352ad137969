import { z } from "zod";
import { SetupError } from "../../definitions/setup-error.ts";

const oneAddress = z.email().max(254);

/** False for a list, a display name or a line break, with which a payload could add recipients. */
export const isOneAddress = (text: string): boolean => oneAddress.safeParse(text).success;

/** The domain in BELAY_EMAIL_FROM. Throws unless that holds one sender. */
export function senderDomain(from: string): string {
  const address = /^[^<>\r\n]*<(.*)>$/.exec(from)?.[1] ?? from;
  const domain = /^[^\s<>@,;]+@([^\s<>@,;]+)$/.exec(address)?.[1];
  if (domain) return domain.toLowerCase();
  throw new SetupError(
    'BELAY_EMAIL_FROM must be one address, such as "agents@shop.example" or "Agents <agents@shop.example>".',
  );
}
