import { agent, classifyHttp, defineApp, ToolError, tool, webhook } from "belay-agents";
import { z } from "zod";

// BUILD stands for a deploy that changes the app under its waiting runs.
const { APP_NAME, BANK_URL, HOOK_SECRET = "secret", BUILD = "", PER_DAY = "1000" } = process.env;

async function bank(path, signal, body = undefined) {
  const response = await fetch(`${BANK_URL}${path}`, {
    signal,
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

const payment = { to: z.string(), usd: z.number() };
const inputs = {
  "narrower-input": z.object({ ...payment, usd: z.number().max(10) }),
  "new-default": z.object({ ...payment, currency: z.string().default("EUR") }),
};

const pay = (name, options = {}) =>
  tool({
    name,
    description: "Pay someone.",
    input: inputs[BUILD] ?? z.object(payment),
    approval: ({ usd }) => usd > 50 && { approvers: ["lead"] },
    run: (input, { operationId, signal }) =>
      bank("/payments", signal, { ...input, operationId, build: BUILD }),
    async reconcile(_input, { operationId, signal }) {
      const [result] = await bank(`/payments/${operationId}`, signal);
      return result ? { happened: true, result } : { happened: false };
    },
    classify: classifyHttp,
    ...options,
  });

const balance = tool({
  name: "balance",
  description: "Get the balance.",
  effect: "read",
  // Or every payment after a webhook would need the operator.
  private: false,
  input: z.object({ bytes: z.number().default(1) }),
  run: ({ bytes }) => "9".repeat(bytes),
});

const crash = tool({
  name: "crash",
  description: "Takes its process down.",
  effect: "read",
  input: z.object({}),
  run() {
    process.kill(process.pid, "SIGKILL");
    throw new ToolError("Still alive.");
  },
});

const tools = [
  pay(BUILD === "no-tool" ? "wire" : "pay"),
  pay("pay_quickly", { timeout: "3s" }),
  pay("pay_limited", { rateLimit: { calls: 2, per: "2s" } }),
  balance,
  crash,
];
const base = { model: "gpt-5.5", instructions: "Pay.", tools };

export default defineApp({
  name: APP_NAME,
  people: { lead: {} },
  agents: [
    agent({
      ...base,
      name: BUILD === "no-agent" ? "cashier" : "payer",
      on: [webhook({ name: "invoices", sender: "github", secret: HOOK_SECRET })],
      budget: {
        usd: 0.2,
        turns: 12,
        toolCalls: 8,
        perStep: { outputTokens: 500 },
        perDay: { usd: Number(PER_DAY) },
      },
    }),
    agent({ ...base, name: "narrow", concurrency: 2 }),
    agent({ ...base, name: "throttled", throttle: { runs: 1, per: "2s" } }),
  ],
});
