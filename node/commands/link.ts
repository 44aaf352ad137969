import { existsSync } from "node:fs";
import { linkFor } from "../../src/approvals/links.ts";
import { SetupError } from "../../src/definitions/setup-error.ts";
import { parseApprovalId } from "../../src/run/ids.ts";
import { devSecrets, devSecretsFile } from "../dev-secrets.ts";
import { dataDir } from "../storage.ts";
import { addressOf } from "./remote/connect.ts";

/** Prints a person's link. It takes `BELAY_SECRET`, which the API token's holder need not have. */
export function link(approvalId: string, person: string, { url }: { url?: string }): void {
  if (!parseApprovalId(approvalId))
    throw new SetupError('That is not an approval\'s id. "belay approvals" lists them.');
  const dir = dataDir(process.env);
  const secret =
    process.env.BELAY_SECRET?.trim() || (existsSync(devSecretsFile(dir)) && devSecrets(dir).BELAY_SECRET);
  if (!secret) throw new SetupError("BELAY_SECRET must be set, to the value that the app has.");
  console.log(linkFor({ publicUrl: addressOf(url), secret }, { approvalId, person }));
}
