// The part of Block Kit that Belay uses, with Slack's limits, and how a reader would see it.
import { z } from "zod";

const id = z.string().min(1).max(255);
const plainText = (max: number) =>
  z.strictObject({
    type: z.literal("plain_text"),
    text: z.string().min(1).max(max),
    emoji: z.boolean().optional(),
  });

const inline = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("text"),
    text: z.string().min(1),
    style: z.strictObject({ bold: z.boolean() }).optional(),
  }),
  z.strictObject({ type: z.literal("link"), url: z.url(), text: z.string().min(1) }),
  z.strictObject({ type: z.literal("user"), user_id: z.string().regex(/^[UW][A-Z0-9]+$/) }),
  z.strictObject({ type: z.literal("date"), timestamp: z.int(), format: z.string(), fallback: z.string() }),
]);

const paragraph = z.strictObject({
  type: z.enum(["rich_text_section", "rich_text_quote", "rich_text_preformatted"]),
  elements: z.array(inline).min(1),
});

const button = z.strictObject({
  type: z.literal("button"),
  text: plainText(75),
  action_id: id,
  value: z.string().min(1).max(2000).optional(),
  url: z.url().max(3000).optional(),
  style: z.enum(["primary", "danger"]).optional(),
});

const areDistinct = (ids: (string | undefined)[]): boolean =>
  ids.every((each, index) => each === undefined || ids.indexOf(each) === index);

const blockOf = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.strictObject({ type: z.literal(type), block_id: id.optional(), ...shape });

const block = z.discriminatedUnion("type", [
  blockOf("header", { text: plainText(150) }),
  blockOf("section", { text: plainText(3000) }),
  blockOf("rich_text", { elements: z.array(paragraph).min(1) }),
  blockOf("actions", {
    elements: z
      .array(button)
      .min(1)
      .max(25)
      .refine((buttons) => areDistinct(buttons.map((each) => each.action_id))),
  }),
]);
export type Block = z.infer<typeof block>;

const blocks = z
  .array(block)
  .max(50)
  .refine((all) => areDistinct(all.map((each) => each.block_id)));

/** Not documented: people report refusals from about 13,200 characters on. */
const MAX_BLOCKS_CHARS = 13_000;

/** The blocks, or the name of Slack's error. */
export function readBlocks(json: string, maxChars = MAX_BLOCKS_CHARS): Block[] | string {
  let given: unknown;
  try {
    given = JSON.parse(json);
  } catch {
    return "invalid_blocks_format";
  }
  const { data } = blocks.safeParse(given);
  if (!data) return "invalid_blocks";
  const escapes = json.match(/[^ -~]/g)?.length ?? 0;
  return json.length + 5 * escapes > maxChars ? "msg_blocks_too_long" : data;
}

interface Shown {
  text: string;
  blocks?: Block[];
}

/** A message as it reads, without its buttons. */
export function textOf({ text, blocks }: Shown): string {
  const word = (each: z.infer<typeof inline>): string =>
    "text" in each ? each.text : each.type === "user" ? `@${each.user_id}` : each.fallback;
  const linesOf = (each: Block): string[] => {
    if (each.type === "actions") return [];
    if (each.type !== "rich_text") return [each.text.text];
    return each.elements.map(({ elements }) => elements.map(word).join(""));
  };
  return blocks ? blocks.flatMap(linesOf).join("\n") : text;
}

export const buttonsOf = ({ blocks = [] }: Shown) =>
  blocks.flatMap((each) =>
    each.type === "actions" ? each.elements.map((one) => ({ ...one, block_id: each.block_id })) : [],
  );

export const labelsOf = (message: Shown): string[] => buttonsOf(message).map(({ text }) => text.text);
