import { Hono } from "hono";
import { z } from "zod";
import { type Served, serveLocally } from "../support/serve.ts";
import type { Invoice } from "./billing-client.ts";

const PAGE_SIZE = 100;
const DAY_MS = 86_400_000;
const TRADES = ["Bakery", "Cycles", "Dental", "Florists", "Joinery", "Print", "Studio"];
const PLACES = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Oak", "Rowan"];

const reminder = z.object({
  invoice: z.string(),
  stage: z.int(),
  to: z.email(),
  text: z.string(),
  reference: z.string(),
});
type Reminder = z.infer<typeof reminder> & { id: string };

export interface Billing extends Served {
  invoices: Omit<Invoice, "reminders">[];
  /** Every reminder that has gone out. */
  sent: Reminder[];
  /** Addresses to which a reminder is refused. */
  bouncing: Set<string>;
  /** Invoices that can't be looked up. */
  unreadable: Set<string>;
  /** Runs once a reminder has gone out, before the reply. If it throws, the reply is a 502. */
  beforeReply?(sent: Reminder): unknown;
}

/** Invoices that are from 1 to 40 days late on `today`. */
function madeUpInvoices(count: number, today: number): Billing["invoices"] {
  return Array.from({ length: count }, (_, index) => ({
    id: `INV-${1001 + index}`,
    customer: `${PLACES[index % PLACES.length]} ${TRADES[index % TRADES.length]}`,
    email: `ap@customer${index + 1}.example`,
    owedCents: 4000 + ((index * 7919) % 250_000),
    dueOn: new Date(today - (1 + (index % 40)) * DAY_MS).toISOString().slice(0, 10),
    paysOnTime: index % 3 === 2 ? "rarely" : "usually",
  }));
}

/** A stand-in billing service. It has no idempotency keys: a reminder that is asked for twice goes out twice. */
export async function startBilling(count: number, today = Date.now()): Promise<Billing> {
  const app = new Hono();
  const find = (id: string) => billing.invoices.find((invoice) => invoice.id === id);
  const withReminders = (invoice: Billing["invoices"][number]): Invoice => ({
    ...invoice,
    reminders: billing.sent
      .filter((each) => each.invoice === invoice.id)
      .map(({ id, stage, reference }) => ({ id, stage, reference })),
  });

  app.get("/overdue", (c) => {
    const rest = billing.invoices.filter(
      ({ id, owedCents }) => owedCents > 0 && id > (c.req.query("after") ?? ""),
    );
    return c.json({ items: rest.slice(0, PAGE_SIZE).map(withReminders), hasMore: rest.length > PAGE_SIZE });
  });
  app.get("/invoices/:id", (c) => {
    const invoice = find(c.req.param("id"));
    if (!invoice) return c.text("There is no such invoice.", 404);
    return billing.unreadable.has(invoice.id)
      ? c.text("Try again later.", 503)
      : c.json(withReminders(invoice));
  });
  app.post("/reminders", async (c) => {
    const { data } = reminder.safeParse(await c.req.json());
    if (!data || !find(data.invoice))
      return c.text("A reminder needs a known invoice, an address and a text.", 422);
    if (billing.bouncing.has(data.to)) return c.text(`Mail to ${data.to} bounces.`, 422);
    const sent = { id: `REM-${billing.sent.length + 1}`, ...data };
    billing.sent.push(sent);
    try {
      await billing.beforeReply?.(sent);
    } catch {
      return c.text("Bad gateway.", 502);
    }
    return c.json({ id: sent.id }, 201);
  });

  const billing: Billing = {
    ...(await serveLocally(app)),
    invoices: madeUpInvoices(count, today),
    sent: [],
    bouncing: new Set(),
    unreadable: new Set(),
  };
  return billing;
}
