import { readdirSync, readFileSync } from "node:fs";
import { Hono } from "hono";
import { type Served, serveLocally } from "../support/serve.ts";

export interface Drive extends Served {
  files: Map<string, Uint8Array>;
}

/** Half an hour before the report on the week of the sample files is due. */
export const MONDAY_MORNING = "2027-01-18T06:30+01:00";

/** A stand-in shared drive, which starts with the samples in files/. */
export async function startDrive(): Promise<Drive> {
  const folder = `${import.meta.dirname}/files`;
  const files: Drive["files"] = new Map(
    readdirSync(folder).map((name) => [name, readFileSync(`${folder}/${name}`)]),
  );
  const app = new Hono().get("/files/:name", (c) => {
    const bytes = files.get(c.req.param("name"));
    return bytes ? c.body(new Uint8Array(bytes)) : c.notFound();
  });
  return { ...(await serveLocally(app)), files };
}
