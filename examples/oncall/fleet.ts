import { Hono } from "hono";
import { serveLocally } from "../support/serve.ts";

export interface Service {
  name: string;
  healthy: boolean;
  log: string[];
  /** The reference of each restart. */
  restarts: string[];
}

/** A stand-in for whatever runs your services. One of them is stuck until it is restarted. */
export async function startFleet() {
  const services: Service[] = [
    {
      name: "checkout",
      healthy: false,
      log: ["pool exhausted: 50 of 50 connections idle in transaction"],
      restarts: [],
    },
    { name: "search", healthy: true, log: [], restarts: [] },
  ];
  const app = new Hono()
    .get("/services", (c) => c.json(services))
    .post("/services/:name/restarts/:reference", (c) => {
      const service = services.find(({ name }) => name === c.req.param("name"));
      if (!service) return c.text("There is no such service.", 404);
      service.restarts.push(c.req.param("reference"));
      return c.json(Object.assign(service, { healthy: true, log: ["started"] }));
    });

  return { ...(await serveLocally(app)), services };
}
