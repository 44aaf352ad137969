import * as fc from "fast-check";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/util/duration.ts";
import { AMOUNTS, TOOL_NAMES } from "./app.ts";
import { ANSWERS } from "./people.ts";
import { MODEL_BEHAVIOURS } from "./provider.ts";
import { TRIES } from "./service.ts";
import { SHAPES } from "./shapes.ts";

/** Of one host's clock from the true time. Two hosts differ by 9 s at most, within the engine's 10 s. */
export const MAX_SKEW_MS = 4.5 * SECOND;

/** Shrinks towards the first value, so that one comes first which does no harm. */
const oneOf = fc.constantFrom;
const keyOf = <Table extends object>(table: Table) => oneOf(...(Object.keys(table) as (keyof Table)[]));
const upTo = <T>(maxLength: number, each: fc.Arbitrary<T>, minLength = 0) =>
  fc.array(each, { minLength, maxLength, size: "max" });

export const REQUEST_FAULTS = ["crash before", "crash after", "pause before", "pause after"] as const;
export const STORAGE_FAULTS = [...REQUEST_FAULTS, "lost reply", "lost reply, then pause", "outage"] as const;

/** Strikes the `nth` time that any host comes to `place`. A pause, an outage or a delay lasts `ms`. */
const faultAt = <const Place, const Kind>(place: Place, lastNth: number, kinds: readonly Kind[]) =>
  fc.record({
    place: fc.constant(place),
    nth: fc.nat(lastNth),
    kind: oneOf(...kinds),
    ms: oneOf(300, 4900, 8 * SECOND, 11 * SECOND, 25 * SECOND, 70 * SECOND, 6 * MINUTE),
  });

const fault = fc.oneof(
  { weight: 6, arbitrary: faultAt("commit", 40, STORAGE_FAULTS) },
  { weight: 1, arbitrary: faultAt("read", 30, STORAGE_FAULTS) },
  // For the longer histories of families.
  { weight: 3, arbitrary: faultAt("commit", 120, STORAGE_FAULTS) },
  { weight: 1, arbitrary: faultAt("read", 120, STORAGE_FAULTS) },
  { weight: 1, arbitrary: faultAt("wake", 40, ["lost", "delayed", "repeated"]) },
  { weight: 1, arbitrary: faultAt("blob", 2, STORAGE_FAULTS) },
  { weight: 3, arbitrary: faultAt("tool", 5, REQUEST_FAULTS) },
  { weight: 1, arbitrary: faultAt("hook", 3, [...REQUEST_FAULTS, "lost reply"]) },
  { weight: 2, arbitrary: faultAt("model", 5, REQUEST_FAULTS) },
  { weight: 1, arbitrary: faultAt("notify", 3, [...REQUEST_FAULTS, "lost reply"]) },
  { weight: 1, arbitrary: faultAt("signal", 12, [...REQUEST_FAULTS, "lost reply"]) },
  { weight: 3, arbitrary: faultAt("wake", 12, ["lost", "delayed", "repeated"]) },
  { weight: 2, arbitrary: faultAt("clock", 150, ["pause before"]) },
);

const answer = fc.record({
  act: oneOf(...ANSWERS),
  afterMs: oneOf(0, 40, 3 * SECOND, MINUTE),
  amount: oneOf(...AMOUNTS),
});

/** Once a list here is used up, all goes well. */
const call = fc.record({
  tool: oneOf(...TOOL_NAMES),
  amount: oneOf(...AMOUNTS),
  tries: upTo(2, keyOf(TRIES)),
  rechecks: upTo(1, oneOf("passes", "skips", "throws")),
  failedLookUps: oneOf(0, 0, 1, 3),
  answers: upTo(2, answer),
});

const event = fc.record({
  via: oneOf("api", "webhook"),
  afterMs: oneOf(0, 0, 200, 500, 15 * SECOND),
  redeliveredAfterMs: upTo(2, oneOf(0, 30, MINUTE, 30 * DAY)),
  turns: upTo(2, upTo(3, call, 1)),
  replies: upTo(3, keyOf(MODEL_BEHAVIOURS)),
  payloadsAfterMs: upTo(3, oneOf(0, 200, 29 * SECOND, 31 * SECOND, 33 * SECOND, 45 * SECOND, 62 * SECOND)),
  verdicts: upTo(4, oneOf("passes", "fails", "throws")),
  /** Sent `afterMs` after the run's journal reaches `atEntry` entries. */
  interruptions: upTo(
    2,
    fc.record({
      kind: oneOf("message", "message", "cancel"),
      atEntry: fc.integer({ min: 1, max: 24 }),
      afterMs: oneOf(0, 10, 100, 5 * SECOND, 20 * SECOND),
    }),
  ),
});

/** All that decides one history. It is plain JSON. */
export const schedule = fc.record({
  /** For latencies, ids, jitter and the choice of host. */
  seed: fc.noShrink(fc.noBias(fc.nat())),
  shape: fc.oneof(fc.constant("an agent" as const), keyOf(SHAPES), keyOf(SHAPES)),
  startsBeforeMidnightMs: oneOf(2 * HOUR, 2 * HOUR, 20 * SECOND, 300),
  hostSkewsMs: upTo(3, oneOf(0, 0, 700, MAX_SKEW_MS, -MAX_SKEW_MS), 2),
  sweepEveryMs: oneOf(2 * SECOND, 10 * MINUTE),
  wakesComeTwice: oneOf(false, false, true),
  unticksSecondRows: oneOf(false, true),
  budget: fc.record({
    usd: oneOf(1, 1, 0.04, 0.02),
    turns: oneOf(30, 30, 30, 2),
    toolCalls: oneOf(100, 100, 100, 2),
    time: oneOf("15m", "15m", "15m", "20s"),
    ask: oneOf(false, false, true),
    usdPerDay: oneOf(null, null, 0.1, 0.04),
  }),
  events: upTo(3, event, 1),
  faults: upTo(12, fault),
});

type Value<Each> = Each extends fc.Arbitrary<infer T> ? T : never;
export type Schedule = Value<typeof schedule>;
export type Fault = Value<typeof fault>;
export type EventPlan = Value<typeof event>;
export type CallPlan = Value<typeof call>;
export type Answer = Value<typeof answer>;
