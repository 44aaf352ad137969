import { z } from "zod";
import type { Model } from "./model.ts";
import { openai } from "./openai.ts";

/** A model as a definition gives it. */
export const modelOption = z
  .custom<string | Model>(
    (value) => (typeof value === "string" ? value !== "" : typeof Object(value).connect === "function"),
    'give a name such as "gpt-5.5", or openai(name, { ... }).',
  )
  .transform((given) => (typeof given === "string" ? openai(given) : given));
