import { once } from "node:events";
import { Hono } from "hono";
import { z } from "zod";
import { type Served, serveLocally } from "../support/serve.ts";
import type { Order, Policy } from "./shop-client.ts";

const label = z.object({ order: z.string(), reference: z.string() });
const refund = label.extend({ usd: z.number().positive() });

export interface Shop extends Served {
  labels: (z.infer<typeof label> & { id: string })[];
  refunds: (z.infer<typeof refund> & { id: string })[];
  /** While set, the label service makes the label and then never answers. */
  labelsHang: boolean;
}

const ORDERS: Omit<Order, "refundedUsd" | "labels">[] = [
  { id: "A-1001", item: "Climbing rope, 70 m", totalUsd: 189, deliveredDaysAgo: 6 },
  { id: "A-1002", item: "Chalk bag", totalUsd: 19, deliveredDaysAgo: 3 },
  { id: "A-1003", item: "Helmet", totalUsd: 75, deliveredDaysAgo: 64 },
];

const POLICY: Policy = {
  returnWithinDays: 30,
  terms: "Unused items get a prepaid label and a full refund, right away.",
};

/** A stand-in shop. Like many real ones it has no idempotency keys: a request sent twice is done twice. */
export async function startShop(): Promise<Shop> {
  const app = new Hono();
  const findOrder = (id: string | undefined) => ORDERS.find((order) => order.id === id);

  app.get("/policy", (c) => c.json(POLICY));
  app.get("/orders/:id", (c) => {
    const order = findOrder(c.req.param("id"));
    if (!order) return c.text("There is no such order.", 404);
    const refundedUsd = shop.refunds.reduce((sum, each) => sum + (each.order === order.id ? each.usd : 0), 0);
    const labels = shop.labels.filter((each) => each.order === order.id).length;
    return c.json({ ...order, refundedUsd, labels });
  });
  for (const kind of ["labels", "refunds"] as const) {
    app.get(`/${kind}`, (c) =>
      c.json(shop[kind].filter((each) => each.reference === c.req.query("reference"))),
    );
  }
  app.post("/labels", async (c) => {
    const { data } = label.safeParse(await c.req.json());
    if (!data || !findOrder(data.order)) return c.text("A label needs a known order and a reference.", 422);
    const made = { id: `LBL-${shop.labels.length + 1}`, ...data };
    shop.labels.push(made);
    if (shop.labelsHang) await once(c.req.raw.signal, "abort");
    return c.json(made, 201);
  });
  app.post("/refunds", async (c) => {
    const { data } = refund.safeParse(await c.req.json());
    if (!data || !findOrder(data.order))
      return c.text("A refund needs a known order, an amount and a reference.", 422);
    const made = { id: `RF-${shop.refunds.length + 1}`, ...data };
    shop.refunds.push(made);
    return c.json(made, 201);
  });

  const shop: Shop = { ...(await serveLocally(app)), labels: [], refunds: [], labelsHang: false };
  return shop;
}
