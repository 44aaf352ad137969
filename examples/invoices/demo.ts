// Two nights of reminders for 400 overdue invoices, three of which go wrong.
import type { DeliveryRecord } from "belay-agents";
import { runDemo } from "../support/run-demo.ts";
import { startBilling } from "./billing.ts";
import { invoicesScript } from "./script.ts";

const startAt = "2027-03-01T01:30:00Z";
const billing = await startBilling(400, Date.parse(startAt));
billing.bouncing.add("ap@customer7.example");
billing.beforeReply = ({ invoice }) => {
  if (invoice === "INV-1200") throw new Error("The reply is lost.");
};

await runDemo({
  env: { BILLING_URL: billing.url },
  config: () => import("./belay.config.ts"),
  script: invoicesScript,
  startAt,
  intro:
    "The billing service is a stand-in. One address bounces, one reply is lost, and one invoice is paid while finance decides.",
  async play({ app, follow }) {
    const pay = (): unknown => Object.assign(billing.invoices[2] ?? {}, { owedCents: 0 });
    for (const wait of ["1h", "1d"] as const) {
      console.log(`clock     moved on by ${wait}, past 02:00`);
      await app.advance(wait);
      const { items }: { items: DeliveryRecord[] } = await (await app.api("/v1/deliveries")).json();
      const runId = items[0]?.runId;
      if (!runId) throw new Error("The schedule started no run.");
      await follow(runId, { onEntry: ({ type }) => type === "approval.requested" && pay() });
      const distinct = new Set(billing.sent.map(({ invoice, stage }) => `${invoice} ${stage}`)).size;
      console.log(
        `Billing has sent ${billing.sent.length} reminders, with ${billing.sent.length - distinct} repeats.\n`,
      );
    }
  },
});
