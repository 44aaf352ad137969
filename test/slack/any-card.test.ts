import * as fc from "fast-check";
import { expect, test } from "vitest";
import { renderCard } from "../../src/channels/slack/card.ts";
import { visible } from "../../src/util/text.ts";
import { labelsOf, readBlocks, textOf } from "../support/slack-blocks.ts";

const TRICKS = [
  "<!channel>",
  "<https://a.example|b>",
  "```",
  "*_~",
  "&lt;",
  ":x:",
  "\u202e",
  "\u200b",
  "\ud800",
  '"\\',
  "\n",
  "\0",
  " ",
  "🧗",
];
const short = fc
  .array(fc.oneof(fc.constantFrom(...TRICKS), fc.string({ unit: "binary", maxLength: 5 }), fc.string()), {
    minLength: 1,
    maxLength: 6,
  })
  .map((parts) => parts.join("") || "?");
const text = fc.oneof(
  { arbitrary: short, weight: 5 },
  {
    arbitrary: fc.tuple(short, fc.integer({ min: 2, max: 400 })).map(([each, times]) => each.repeat(times)),
    weight: 1,
  },
);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const object = fc.dictionary(short, fc.oneof(text, fc.jsonValue({ maxDepth: 2 })), { maxKeys: 3 });
const choices = fc.array(
  text.map((each) => each.slice(0, 200)),
  { maxLength: 10 },
);
const WHEN = "2027-03-01T17:00:00.000Z";

const subjects = fc.oneof(
  fc.record({ kind: fc.constant("action"), input: object, transformed: maybe(object) }),
  fc.record({
    kind: fc.constant("outcome"),
    input: object,
    unknown: text.map((cause) => ({ cause, operationId: "o".repeat(64), settlesAt: WHEN })),
  }),
  fc.record({ kind: fc.constant("question"), input: fc.record({ question: text, choices }) }),
  fc.record({
    kind: fc.constant("budget"),
    input: text.map((reason) => ({ limit: "turns", used: 1, more: 1, reason })),
  }),
);

const cases = fc.record({
  subject: subjects,
  context: object,
  preview: maybe(fc.record({ summary: maybe(text), text: maybe(text), after: maybe(text) })),
  why: maybe(text),
  description: maybe(text),
  people: fc.integer({ min: 1, max: 100 }),
  closed: fc.boolean(),
});

function cardOf({ subject, context, preview, why, description, people, closed }) {
  const approvers = Array.from({ length: people }, (_, index) => `${"p".repeat(60)}${index}@shop.example`);
  const contacts = Object.fromEntries(
    approvers.map((email, index) => [email, index % 2 ? { slack: `U${index}` } : { email }]),
  );
  const approval = {
    ...subject,
    ...{
      id: "a".repeat(64),
      runId: "r".repeat(64),
      agent: "g".repeat(64),
      tool: "t".repeat(64),
      digest: "d".repeat(64),
    },
    ...{ context, preview, approvers, quorum: people, votes: approvers.slice(1), expiresAt: WHEN },
  };
  const ending = closed ? { how: "approved", by: approvers.join(" and ") } : undefined;
  const review = { approval, why, description, editedBy: approvers[0], closed: ending };
  return renderCard(
    {
      app: { people: {}, alerts: {} },
      approval: { approvers, contacts },
      review,
      publicUrl: "https://a.example",
    },
    "escalation",
  );
}

/** All that must be on a card which can decide. */
function essentials({ subject: { kind, input, transformed }, context, preview = {} }) {
  const json = (value) => JSON.stringify(value, null, 2);
  const own =
    kind === "question"
      ? [input.question, ...input.choices]
      : [kind === "budget" ? input.reason : json(input)];
  const added =
    preview.after
      ?.split("\n")
      .filter(Boolean)
      .map((each) => `+${each}`) ?? [];
  const whose = Object.keys(context).length > 0 && json(context);
  return [...own, json(transformed), whose, preview.summary, preview.text, ...added].filter(Boolean);
}

test("any arguments and text give a card that Slack accepts, and that shows all or offers only Review", () => {
  const seen = { deciding: 0, reviewOnly: 0 };
  fc.assert(
    fc.property(cases, (given) => {
      const card = cardOf(given);
      // The stand-in takes no mrkdwn or broadcast, so what it accepts is only text and the run's link.
      expect(JSON.stringify(card.blocks).match(/(?<!\\)"type":"link"/g)).toHaveLength(1);
      expect(readBlocks(JSON.stringify(card.blocks))).toEqual(card.blocks);
      expect(card.text).toMatch(/^[^<>]{1,4000}$/);
      const [shown, labels] = [textOf(card), labelsOf(card)];
      expect(visible(shown + labels).toWellFormed()).toBe(shown + labels);
      if (given.closed) return void expect(labels).toEqual([]);
      expect(labels.at(-1)).toBe("Review");
      const cut = shown.includes("too long to show whole");
      seen[cut ? "reviewOnly" : "deciding"]++;
      if (cut) expect(labels).toEqual(["Review"]);
      else for (const part of essentials(given)) expect(shown).toContain(visible(part.toWellFormed()));
    }),
    { seed: 20270301, numRuns: 400 },
  );
  expect(Math.min(seen.deciding, seen.reviewOnly)).toBeGreaterThan(30);
});
