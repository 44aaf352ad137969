import { z } from "zod";
import { options, zodSchema } from "../definitions/check.ts";

/** Describes one of a capability's routes. The route itself checks its requests. */
export interface RouteSchema {
  summary: string;
  query?: z.ZodType;
  body?: z.ZodType;
  reply: z.ZodType;
}

/** Checked now, or one such schema would later break the whole document. */
const describable = (io: "input" | "output"): z.ZodType<z.ZodType> =>
  zodSchema.refine((schema) => {
    try {
      return Boolean(z.toJSONSchema(schema, { io }));
    } catch {
      return false;
    }
  }, "give a schema of JSON: for a date, say, use z.iso.datetime().");

export const routeSchema = options({
  summary: z.string().min(1),
  query: describable("input").optional(),
  body: describable("input").optional(),
  reply: describable("output"),
});
