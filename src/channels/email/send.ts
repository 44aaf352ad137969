import type { Runtime } from "../../runtime.ts";
import type { Outgoing } from "../channel.ts";
import { alertOnce } from "../routes.ts";
import { isOneAddress } from "./address.ts";
import { type Letter, render } from "./letter.ts";
import { alertLetter, approvalLetter, reportLetter } from "./letters.ts";

export async function sendEmail(
  rt: Runtime,
  outgoing: Outgoing,
  address: string,
  signal: AbortSignal,
): Promise<void> {
  if (!rt.mailer) throw new Error("Mail is no longer set up.");
  if (!isOneAddress(address)) {
    // No retry can help, so the operator is told instead.
    const what = outgoing.kind === "report" ? `The report of ${outgoing.run.id}` : "A notice";
    return alertOnce(
      rt,
      ["address", outgoing.kind === "report" ? outgoing.run.agent : outgoing.kind, address],
      `${what} was not mailed, since its recipient is not one valid address.`,
    );
  }
  await rt.mailer.send({ id: outgoing.id, to: address, ...render(letterFor(rt, outgoing)) }, signal);
}

function letterFor(rt: Runtime, outgoing: Outgoing): Letter {
  switch (outgoing.kind) {
    case "approval":
      if (!outgoing.to) throw new Error("An approval is mailed to one person.");
      return approvalLetter(outgoing, outgoing.to.link, rt.publicUrl);
    case "report":
      return reportLetter(outgoing.run);
    case "alert":
      return alertLetter(rt.app.name, outgoing);
  }
}
