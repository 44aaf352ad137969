import { scriptedModel } from "belay-agents/testing";

/** Stands in for a model, with one fixed reply a turn. */
export const scripted = scriptedModel([
  { calls: [{ name: "lookup_order" }] },
  { calls: [{ name: "refund", input: { usd: 42 } }] },
  "This reply is scripted. A real model would write to the customer here.",
]);
