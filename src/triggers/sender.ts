import type { MaybePromise } from "../definitions/tool.ts";
import type { Person } from "../people/identity.ts";
import type { Outcome } from "./outcome.ts";
import type { SlackOrigin } from "./trigger.ts";

/** How one service signs and describes its webhooks. Only `verify` is needed. */
export interface Sender {
  /** Checks the signature on the raw bytes. Returns `true`, or a sentence saying what is wrong. */
  verify(request: RawDelivery, secret: string, now: number): MaybePromise<boolean | string>;
  /** Takes the JSON out of a body that is not JSON itself. */
  unwrap?(body: string, headers: Headers): string;
  /** Says what a verified delivery is. */
  describe?(payload: unknown, headers: Headers): Description;
  /** For test deliveries: the headers that the service would send with this body. */
  sign?(body: Bytes, secret: string, delivery: Delivery, now: number): MaybePromise<Record<string, string>>;
  /** For test deliveries: the body, for a service that puts its id, topic or time there. */
  compose?(payload: Record<string, unknown>, delivery: Partial<Delivery>, now: number): string;
  /** Says what is wrong with a secret's form, if anything. */
  secretProblem?(secret: string): string | undefined;
  /** Set for a service that takes any other status, 202 included, for a failure. */
  okStatus?: 200;
}

export type Bytes = Uint8Array<ArrayBuffer>;

export interface RawDelivery {
  headers: Headers;
  body: Bytes;
}

export interface Delivery {
  /** The sender's id, the same on a redelivery. */
  id: string;
  /** The kind of event. */
  topic?: string;
}

export interface Description extends Partial<Delivery> {
  /** Whether the signature covers `id`. If not, a replay could change it, so equal bodies count as one. */
  idIsSigned?: boolean;
  /** Deliveries with one fingerprint are one event. It stands in for the topic and body. */
  fingerprint?: string;
  /** Narrows the topic: `topics` can name "<topic>.<action>". */
  action?: string;
  /** Why this delivery is answered and starts nothing, as with a ping. */
  ignore?: string;
  /** Who is behind it. They become the run's requester. */
  from?: Person;
  /** Their names at the service, to compare with the webhook's `self`. */
  accounts?: (string | undefined)[];
  /** Set if a bot wrote it, or the very app that the webhook belongs to. */
  writer?: "bot" | "self";
  /** The defaults for the webhook's `input` and `thread`. `json` is marked as data, and `value` is not. */
  input?: { json: string } | { value: string };
  thread?: string;
  slack?: SlackOrigin;
  /** Replaces Belay's own reply, also where an agent refused the delivery. */
  reply?(outcomes: readonly Outcome[]): Response;
}

/** Looks into a payload of unknown shape. */
export function field(payload: unknown, ...path: (string | number)[]): unknown {
  return path.reduce<unknown>((value, key) => Object(value)[key], payload);
}

export function textField(payload: unknown, ...path: (string | number)[]): string | undefined {
  const value = field(payload, ...path);
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The payload with `fields` set where they are given, and with `defaults` where it has nothing. */
export function filledIn(payload: object, fields: object, defaults: object): Record<string, unknown> {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return { ...defaults, ...payload, ...Object.fromEntries(given) };
}
