import { onTestFinished } from "vitest";
import { startBank } from "./bank.ts";
import { deployOn } from "./stacks.ts";

/** The scripted model makes the calls in the run's input, one a turn, and answers with the last result. */
function obey({ turn, messages, results }) {
  const [name, input] = JSON.parse(messages[0].text)[turn - 1] ?? [];
  return name ? { calls: [{ name, input: input ?? {} }] } : { text: results.at(-1)?.slice(-300) ?? "Done." };
}

export const pay = (to, usd = 1, tool = "pay") => [tool, { to, usd }];

/** The payer app on a stack, with its bank. */
export async function payerOn(stack, services, { hold = undefined, env = {} } = {}) {
  const bank = await startBank(hold);
  onTestFinished(bank.stop);
  const app = await deployOn(stack, services, "payer.ts", obey, { ...bank.env, ...env });
  return { app, payments: bank.payments, paid: () => bank.payments.map(({ to }) => to) };
}
