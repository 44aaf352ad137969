import { setTimeout as sleep } from "node:timers/promises";
import { sign } from "@octokit/webhooks-methods";

/** The payer agent's budget in test/e2e/apps/payer.ts, and the price of its model in USD a token. */
export const BUDGET = { usd: 0.2, turns: 12 };
const PRICE = { input: 5e-6, output: 30e-6 };

/** Every 5th invoice needs approval, every 7th reads a result that goes to the bucket, every 20th never ends. */
export const invoiceOf = (n) => ({ n, usd: n % 5 === 0 ? 80 : 8, large: n % 7 === 0, endless: n % 20 === 3 });

/** A scripted model, with its own books of what it billed each invoice. */
export function scriptedPayer(random) {
  const bills = new Map();
  async function script({ turn, messages, body, maxOutputTokens }) {
    const { n, usd, large, endless } = JSON.parse(/<payload>(.*)<\/payload>/s.exec(messages[0].text)[1]);
    const usage = {
      input: Math.ceil(JSON.stringify(body).length / 4),
      output: endless ? maxOutputTokens : 40,
    };
    bills.set(n, [...(bills.get(n) ?? []), usage.input * PRICE.input + usage.output * PRICE.output]);
    await sleep(random() * 300);
    const call = (name, input) => ({ usage, calls: [{ name, input }] });
    if (turn === 1) return call("balance", { bytes: large ? 100_000 : 10 });
    if (turn === 2) return call("pay_quickly", { to: `${n}/supplier`, usd });
    if (turn === 3) return call("pay_quickly", { to: `${n}/tax`, usd: 1 });
    return endless ? call("balance", { bytes: 100 * turn }) : { usage, text: "Paid." };
  }
  return { script, bills };
}

/** Delivers an invoice as a sender would: again until it gets a 2xx. Resolves to the run's id. */
export async function deliver(url, n, deadline) {
  const body = JSON.stringify(invoiceOf(n));
  const headers = {
    "x-hub-signature-256": await sign("secret", body),
    "x-github-delivery": `d${n}`,
    "x-github-event": "invoice",
  };
  while (Date.now() < deadline) {
    const reply = await fetch(`${url}/hooks/invoices`, { method: "POST", headers, body })
      .then((response) => response.json())
      .catch(() => ({}));
    if (reply.id) return reply.id;
    await sleep(1000);
  }
  throw new Error(`Invoice ${n} was never accepted.`);
}
