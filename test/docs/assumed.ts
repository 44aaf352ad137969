// What the manual's fragments take for granted, besides the package's exports: the reader's own code.
import type { Agent, App, Model, Steps, Tool } from "belay-agents";
import type { Hono } from "hono";
import type { Inngest } from "inngest";
import type { z as zod } from "zod";

export { z } from "zod";
export declare const assert: { equal(actual: unknown, expected: unknown, message?: string): void };

/** The options of an agent or a tool that a fragment leaves out. */
export declare const rest: {
  name: string;
  model: string;
  instructions: string;
  description: string;
  run(): string;
};

export declare const app: App;
export declare const config: App;
export declare const model: Model;
export declare const step: Steps<unknown>;
export declare const agents: Agent[];
export declare const returns: Agent;
export declare const context: zod.ZodObject<{ customer: zod.ZodString }>;
export declare const lookup: Tool<{ order: string }>;
export declare const refund: Tool<{ order: string }>;
export declare const search: Tool<unknown>;
export declare const publish: Tool<unknown>;
export declare const sendInvoice: Tool<unknown, { customer: string; usd: number }>;
export declare const sendReminder: Tool<unknown, { invoice: string; text: string }>;

export declare const hono: Hono;
export declare const inngest: Inngest;
export declare const baseURL: string;
export declare const apiKey: string;
export declare const CARD_NUMBER: RegExp;
export declare const invoices: { id: string; stage: number }[];
export declare const shop: {
  order(id: string): Promise<{ refundedUsd: number }>;
  refund(order: string, usd: number, key: string, signal: AbortSignal): Promise<{ id: string }>;
  findRefund(key: string): Promise<{ id: string } | undefined>;
};
export declare const mail: { send(to: string, text: string): Promise<void> };
export declare const pager: { send(to: string, text: string): Promise<void> };
export declare const orders: { note(id: string, note: unknown): Promise<void> };
export declare const prices: { of(plan: string, signal: AbortSignal): Promise<number> };
export declare const vault: { tokenOf(customer: string): Promise<string> };
export declare function read(path: string): Promise<string>;
export declare function isSigned(
  body: Uint8Array,
  signature: string | null,
  secret: string,
): Promise<boolean>;
