import { z } from "zod";
import { checkOptions, fn, options } from "../definitions/check.ts";
import type { Outcome } from "../run/entries.ts";
import { duration } from "../util/duration.ts";
import type { Take } from "./steps.ts";
import type { Strand } from "./strand.ts";
import type { ItemResult } from "./types.ts";

export const MAX_ITEMS = 10_000;

const eachOptions = options({
  key: fn<(item: unknown) => unknown>().optional(),
  remember: z
    .union([z.literal(false), duration], 'give false, or a duration such as "30d".')
    .prefault("365d"),
  concurrency: z.int().min(1).max(100).default(8),
  together: z.boolean().default(true),
});

/** How an item ended. One that is absent still waits for a person to find out what its write did. */
export type ItemEnd = { outcome: Outcome; value?: unknown; reason: string } | undefined;

export type ItemStatus = ItemResult<unknown, unknown>["status"];

export function statusOf(outcome: Outcome): ItemStatus {
  if (outcome === "denied" || outcome === "expired") return "declined";
  return outcome === "done" || outcome === "skipped" || outcome === "unknown" ? outcome : "failed";
}

export async function eachStep(
  take: Take,
  name: string,
  given: readonly unknown[],
  how: unknown,
  body: (item: unknown, strand: Strand) => unknown,
): Promise<ItemResult<unknown, unknown>[]> {
  const subject = `step.each "${name}"`;
  const { key, remember, ...fan } = checkOptions(subject, eachOptions, how);
  const list = z
    .array(z.unknown(), "give the items as an array.")
    .max(MAX_ITEMS, `give ${MAX_ITEMS} items at most.`);
  const items = checkOptions(subject, list, given);
  const keys = key
    ? keysOf(
        subject,
        items.map((item) => key(item)),
      )
    : items.map((_, index) => String(index + 1));
  const ends = (await take(
    {
      kind: "each",
      name,
      fan: { ...fan, size: items.length, keyed: key && true },
      items: {
        keys,
        rememberMs: (key && remember) || undefined,
        begin: (index, strand) => body(items[index], strand),
      },
    },
    key ? keys : items,
  )) as ItemEnd[];

  return keys.map((key, index) => {
    const {
      outcome = "unknown",
      value,
      reason = "A person has been asked whether its write happened.",
    } = ends[index] ?? {};
    const status = statusOf(outcome);
    return { item: items[index], key, ...(status === "done" ? { status, value } : { status, reason }) };
  });
}

function keysOf(subject: string, given: unknown[]): string[] {
  const keys = new Set<string>();
  for (const [index, key] of given.entries()) {
    if (!(typeof key === "string" ? key.trim() && key.length <= 200 : Number.isFinite(key)))
      throw new Error(
        `${subject}: item ${index + 1} has no key. Give a number, or text of 200 characters at most.`,
      );
    if (keys.has(String(key))) throw new Error(`${subject}: two items have the key ${JSON.stringify(key)}.`);
    keys.add(String(key));
  }
  return [...keys];
}
