import { linkFor } from "../../src/approvals/links.ts";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { parseApprovalId } from "../../src/run/ids.ts";
import { readSettings } from "../../src/settings.ts";

/** Prints a person's link. It takes `BELAY_SECRET`, which the API token's holder need not have. */
export function link(approvalId: string, person: string, { url }: { url: string }): void {
  if (!parseApprovalId(approvalId))
    throw new SetupError("That is not an approval's id. GET /v1/approvals lists them.");
  console.log(linkFor(readSettings(process.env, url), { approvalId, person }));
}
