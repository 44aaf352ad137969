import { z } from "zod";
import { name, options } from "../definitions/check.ts";
import { OPERATOR } from "./identity.ts";

/** "start" starts runs, and follows its own. "read" sees everything. "operate" does everything. */
const role = z.enum(["start", "read", "operate"]);
export type Role = z.infer<typeof role>;

export interface Token {
  /** May be `process.env.NAME`: an unset one is a start-up error. Any in a list will do, for rotation. */
  secret: string | undefined | readonly (string | undefined)[];
  role: Role;
}

/** Whoever calls the API: the operator, or the holder of one of the app's tokens. */
export const actor = z.object({ name: z.string(), role });
export type Actor = z.infer<typeof actor>;

const MIN_CHARS = 16;
const RULE = `it is missing, or shorter than ${MIN_CHARS} characters. Set the environment variable that you pass here.`;

const secrets = z
  .union([z.string(), z.array(z.string().optional())], RULE)
  .transform((given) => [given].flat().flatMap((each) => each?.trim() || []))
  .refine((list) => list.length > 0 && list.every((each) => each.length >= MIN_CHARS), RULE);

export const tokenOptions = z
  .record(name, options({ secret: secrets, role }))
  .refine((tokens) => !Object.hasOwn(tokens, OPERATOR), `"${OPERATOR}" is BELAY_API_TOKEN. Use another name.`)
  .default({});
export type Tokens = z.infer<typeof tokenOptions>;
